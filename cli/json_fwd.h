#pragma once

#include <nlohmann/json_fwd.hpp>

namespace tosac::cli {

using Json = nlohmann::ordered_json;

}  // namespace tosac::cli
