#pragma once

#include <span>

#include "ethosu/simulator/stream.h"

namespace tosac::ethosu {

// In the order of their numbers.
std::span<const CommandInfo> u85_commands();

}  // namespace tosac::ethosu
