#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "ethosu/executable.h"

namespace tosac::ethosu {

// Vela's raw .npz, and the block stream that ExecuTorch builds from that.
enum class Container { Npz, Bin };
inline constexpr std::string_view kContainerNames[] = {"npz", "bin"};
constexpr std::string_view format_as(Container container) {
  return kContainerNames[static_cast<int>(container)];
}

// By one of those names, in any case.
std::optional<Container> container_named(std::string_view name);

// Nothing for any other file, which includes a zip archive that has no commands in it.
std::optional<Container> container_of(Bytes file);

// Checks the file and its ports, but not the commands.
Result<Executable> read_executable(const SharedBytes& file);

// Both files hold one zero byte in place of no constants, as Vela's do.
Result<Pieces> write_executable(Executable executable, Container container);

}  // namespace tosac::ethosu
