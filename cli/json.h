#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cli/json_fwd.h"

namespace tosac::cli {

// Names from a model need not be UTF-8, and in ASCII they cannot steer a terminal.
inline std::string dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tosac::cli
