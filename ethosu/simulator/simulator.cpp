#include "ethosu/simulator/simulator.h"

#include <algorithm>

#include "base/sizes.h"
#include "ethosu/simulator/kernels.h"
#include "ethosu/simulator/modes.h"
#include "ethosu/simulator/regions.h"

namespace tosac::ethosu {
namespace {

// Some minutes' work: fifty times that of the sample upscaler on a 540x960 picture.
constexpr int64_t kMaxCost = int64_t{1} << 41;
constexpr int64_t kMaxOutputBytes = int64_t{1} << 31;

Result<> check_cost(const Program& program) {
  int64_t cost = 0;
  for (const Operation& operation : program.operations) {
    if (const auto* kernel = std::get_if<Kernel>(&operation.action)) {
      cost += TRY(within(operation.title(), simulation_cost(*kernel)));
      for (const CoreStreams& core : kernel->streams) {
        cost += 64 * (core.weights.bytes + core.scales.bytes);
      }
    } else if (const auto* dma = std::get_if<Dma>(&operation.action)) {
      cost += std::min<int64_t>(dma->source.bytes, UINT32_MAX) * 4;
    }
    if (cost > kMaxCost) return unsupported("the stream is too much work for the simulator");
  }
  return {};
}

Result<Range> range_of(const IoTensor& tensor) {
  if (tensor.region != kScratchRegion && tensor.region != kFastScratchRegion) {
    return unsupported("it is in region {}; the simulator has scratch and fast scratch",
                       tensor.region);
  }
  if (tensor.element_bytes < 1 || std::ranges::min(tensor.shape) < 0) {
    return malformed("its size is negative");
  }
  const int64_t bytes =
      std::ranges::fold_left(tensor.shape, int64_t{tensor.element_bytes}, saturating_product);
  return Range{tensor.region, tensor.offset_bytes, bytes};
}

Result<> write_input(const IoTensor& tensor, Bytes bytes, Regions& memory) {
  const Range range = TRY(range_of(tensor));
  if (std::ssize(bytes) != range.bytes) {
    return fail(Code::Usage, "it has {} bytes, but {} were given", range.bytes, bytes.size());
  }
  return memory.write(range, bytes);
}

Result<Bytes> read_output(const IoTensor& tensor, Regions& memory) {
  const Range range = TRY(range_of(tensor));
  return memory.read(range);
}

Result<> run(const Operation& operation, Regions& memory) {
  if (const auto* kernel = std::get_if<Kernel>(&operation.action)) {
    return run_kernel(*kernel, memory);
  }
  if (const auto* dma = std::get_if<Dma>(&operation.action)) return memory.copy(*dma);
  return {};
}

}  // namespace

Result<std::vector<std::vector<uint8_t>>> simulate(const Executable& executable,
                                                   std::span<const Bytes> inputs) {
  if (inputs.size() != executable.inputs.size()) {
    return fail(Code::Usage, "the stream has {} inputs, but {} were given",
                executable.inputs.size(), inputs.size());
  }
  const Program program = TRY(decode_program(executable.payload.view()));
  TRY(check_modes(program));
  TRY(check_cost(program));
  Regions memory = TRY(Regions::create(executable, *program.accelerator));
  for (size_t i = 0; i < inputs.size(); ++i) {
    TRY(within(fmt::format("input {}", i), write_input(executable.inputs[i], inputs[i], memory)));
  }
  for (const Operation& operation : program.operations) {
    TRY(within(operation.title(), run(operation, memory)));
  }
  std::vector<std::vector<uint8_t>> outputs;
  outputs.reserve(executable.outputs.size());
  int64_t total_bytes = 0;
  for (const IoTensor& tensor : executable.outputs) {
    const Bytes bytes =
        TRY(within(fmt::format("output {}", outputs.size()), read_output(tensor, memory)));
    total_bytes += std::ssize(bytes);
    if (total_bytes > kMaxOutputBytes) {
      return unsupported("the outputs take more than {} bytes", kMaxOutputBytes);
    }
    outputs.emplace_back(bytes.begin(), bytes.end());
  }
  return outputs;
}

}  // namespace tosac::ethosu
