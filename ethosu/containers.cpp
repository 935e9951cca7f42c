#include "ethosu/containers.h"

#include <fmt/ranges.h>

#include "base/sizes.h"
#include "base/text.h"
#include "ethosu/block_stream.h"
#include "ethosu/npz.h"

namespace tosac::ethosu {
namespace {

constexpr int64_t kAddressSpace = int64_t{1} << 40;
constexpr int kRegions = 8;

Result<> check_port(const IoTensor& port, const Executable& executable) {
  if (std::ranges::min(port.shape) < 1) {
    return malformed("its shape [{}] has a dimension below 1", fmt::join(port.shape, ","));
  }
  if (!std::ranges::contains(std::array{1, 2, 4, 8}, port.element_bytes)) {
    return malformed("its elements have {} bytes, not 1, 2, 4 or 8", port.element_bytes);
  }
  if (port.region < 0 || port.region >= kRegions) {
    return malformed("it is in region {}, but the regions are 0 to {}", port.region, kRegions - 1);
  }
  int64_t room = kAddressSpace;
  if (port.region == kConstantsRegion) room = static_cast<int64_t>(executable.constants.size());
  if (port.region == kScratchRegion) room = executable.scratch_bytes;
  if (port.region == kFastScratchRegion) room = executable.fast_scratch_bytes.value_or(room);
  const int64_t bytes = port.size_bytes();
  if (port.offset_bytes < 0 || bytes > room - port.offset_bytes) {
    return malformed("it needs {} bytes at offset {}, but region {} has {}", bytes,
                     port.offset_bytes, port.region, room);
  }
  return {};
}

Result<> check_memory(const Executable& executable) {
  for (const int64_t bytes :
       {executable.scratch_bytes, executable.fast_scratch_bytes.value_or(0)}) {
    if (bytes < 0 || bytes > kAddressSpace) {
      return malformed("a scratch region has {} bytes, which no Ethos-U can address", bytes);
    }
  }
  for (size_t i = 0; i < executable.inputs.size(); ++i) {
    TRY(within(fmt::format("input {}", i), check_port(executable.inputs[i], executable)));
  }
  for (size_t i = 0; i < executable.outputs.size(); ++i) {
    TRY(within(fmt::format("output {}", i), check_port(executable.outputs[i], executable)));
  }
  return {};
}

}  // namespace

std::optional<Container> container_named(std::string_view name) {
  const auto* found = std::ranges::find(kContainerNames, lower_case(name));
  if (found == std::end(kContainerNames)) return std::nullopt;
  return static_cast<Container>(found - kContainerNames);
}

std::optional<Container> container_of(Bytes file) {
  if (is_block_stream(file)) return Container::Bin;
  if (is_vela_npz(file)) return Container::Npz;
  return std::nullopt;
}

Result<Executable> read_executable(const SharedBytes& file) {
  const std::optional<Container> container = container_of(file.view());
  if (!container) {
    return malformed("this is neither Vela's raw .npz nor ExecuTorch's Ethos-U block stream");
  }
  Executable executable =
      TRY(container == Container::Npz ? read_npz(file) : read_block_stream(file));
  TRY(check_memory(executable));
  return executable;
}

Result<Pieces> write_executable(Executable executable, Container container) {
  if (executable.constants.size() == 0) executable.constants = SharedBytes(std::vector<uint8_t>(1));
  // NumPy's strings and ExecuTorch's lengths both stop there.
  if (std::max(executable.payload.size(), executable.constants.size()) > INT32_MAX) {
    return unsupported("the commands take {} bytes and the weights {}, but the limit is 2 GiB",
                       executable.payload.size(), executable.constants.size());
  }
  return container == Container::Npz ? write_npz(executable) : write_block_stream(executable);
}

}  // namespace tosac::ethosu
