#pragma once

#include <stdexcept>
#include <string>

namespace upscaler {

// The same as those of the tosac command.
enum class Exit { Done, Mismatch, Usage, BadInput, Unsupported, Failed };

struct Error : std::runtime_error {
  Error(Exit exit, const std::string& message) : std::runtime_error(message), exit(exit) {}

  Exit exit;
};

}  // namespace upscaler
