#pragma once

#include <cstdlib>

#include "base/limits.h"

namespace tosac::cli {

// For a program that a tool starts with fixed flags. It comes before --limit, which so wins.
inline Result<> set_limits_from_environment() {
  const char* const settings = std::getenv("TOSAC_LIMITS");
  return within("TOSAC_LIMITS", set_limits(settings != nullptr ? settings : ""));
}

}  // namespace tosac::cli
