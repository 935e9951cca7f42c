#include "ethosu/simulator/simulator.h"

#include <algorithm>

#include "base/limits.h"
#include "base/sizes.h"
#include "ethosu/simulator/kernels.h"
#include "ethosu/simulator/modes.h"
#include "ethosu/simulator/regions.h"
#include "ethosu/simulator/scaler.h"

namespace tosac::ethosu {
namespace {

// Adds an operation's cost to `total`.
Result<> charge(const Operation& operation, int64_t& total) {
  if (const auto* kernel = std::get_if<Kernel>(&operation.action)) {
    total += TRY(within(operation.title(), simulation_cost(*kernel)));
    for (const CoreStreams& core : kernel->streams) {
      total += 64 * (core.weights.bytes + core.scales.bytes);
    }
  } else if (const auto* dma = std::get_if<Dma>(&operation.action)) {
    const int64_t row = 256 + std::min<int64_t>(dma->source.bytes, UINT32_MAX) * 4;
    total += std::min(saturating_product(row, dma->rows * dma->planes), limit(Limit::Work) + 1);
  }
  return check_limit(Limit::Work, total, "the simulator's work comes to {} or more");
}

Result<Range> range_of(const IoTensor& tensor) {
  if (tensor.region != kScratchRegion && tensor.region != kFastScratchRegion) {
    return unsupported("it is in region {}; the simulator has scratch and fast scratch",
                       tensor.region);
  }
  if (tensor.element_bytes < 1 || std::ranges::min(tensor.shape) < 0) {
    return malformed("its size is negative");
  }
  return Range{tensor.region, tensor.offset_bytes, tensor.size_bytes()};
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

Result<int64_t> read_index(const Dma& dma, const DmaIndices& indices, int64_t plane, int64_t row,
                           Regions& memory) {
  const int64_t offset = plane * (4 * dma.rows + indices.skip_bytes) + 4 * row;
  const Bytes bytes = TRY(
      within("indices", memory.read({indices.range.region, indices.range.address + offset, 4})));
  const int64_t index = load<int32_t>(bytes, 0);
  if (index >= 0 && index <= indices.highest) return index;
  return fail(Code::Undefined, "the index {} is outside 0 to {}", index, indices.highest);
}

Range row_of(Range first, const DmaStrides& strides, int64_t plane, int64_t row) {
  // Far outside any region, and still no overflow.
  constexpr Wide kFar = Wide{1} << 60;
  first.address += plane * strides.plane +
                   static_cast<int64_t>(std::clamp(Wide{row} * strides.row, -kFar, kFar));
  return first;
}

Result<> run_dma(const Dma& dma, Regions& memory) {
  for (int64_t plane = 0; plane < dma.planes; ++plane) {
    for (int64_t row = 0; row < dma.rows; ++row) {
      int64_t from = row;
      int64_t to = row;
      if (dma.indices) {
        const int64_t index = TRY(read_index(dma, *dma.indices, plane, row, memory));
        (dma.indices->on_source ? from : to) = index;
      }
      TRY(memory.copy(row_of(dma.source, dma.source_strides, plane, from),
                      row_of(dma.destination, dma.destination_strides, plane, to)));
    }
  }
  return {};
}

// `next` is the position of the operation that follows, which a branch may change.
Result<> run(const Operation& operation, Machine& machine, size_t& next) {
  if (const auto* kernel = std::get_if<Kernel>(&operation.action)) {
    return run_kernel(*kernel, machine);
  }
  if (const auto* dma = std::get_if<Dma>(&operation.action)) return run_dma(*dma, machine.memory);
  const auto* branch = std::get_if<Branch>(&operation.action);
  if (branch == nullptr) return {};
  const std::optional<bool> taken = branch->conditional ? machine.condition : true;
  if (!taken) return malformed("the last OFM was not a single value, so there is no condition");
  if (*taken) next = branch->target;
  return {};
}

Result<> run(const Program& program, Machine& machine) {
  int64_t cost = 0;
  int64_t steps = 0;
  for (size_t next = 0, furthest = 0; next < program.operations.size();) {
    const Operation& operation = program.operations[next++];
    // A trip may be of any length, so each operation counts as one. Only a loop is stopped.
    if (++steps > limit(Limit::LoopTrips) && next <= furthest) {
      return past_limit(
          Limit::LoopTrips,
          fmt::format("{}: its loop has not ended after {} operations", operation.title(), steps));
    }
    furthest = std::max(furthest, next);
    TRY(charge(operation, cost));
    TRY(within(operation.title(), run(operation, machine, next)));
  }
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
  int64_t cost = 0;
  for (const Operation& operation : program.operations) TRY(charge(operation, cost));
  int64_t output_bytes = 0;
  for (const IoTensor& tensor : executable.outputs) {
    // One that is malformed, or outside its region, is reported when it is read.
    const Result<Range> range = range_of(tensor);
    if (range && range->bytes <= UINT32_MAX) output_bytes += range->bytes;
  }
  TRY(check_limit(Limit::MemoryBytes, output_bytes, "the outputs take {} bytes"));
  Regions regions = TRY(Regions::create(executable, *program.accelerator));
  Machine machine = {*program.accelerator, std::move(regions)};
  Regions& memory = machine.memory;
  for (size_t i = 0; i < inputs.size(); ++i) {
    TRY(within(fmt::format("input {}", i), write_input(executable.inputs[i], inputs[i], memory)));
  }
  TRY(run(program, machine));
  std::vector<std::vector<uint8_t>> outputs;
  outputs.reserve(executable.outputs.size());
  for (const IoTensor& tensor : executable.outputs) {
    const Bytes bytes =
        TRY(within(fmt::format("output {}", outputs.size()), read_output(tensor, memory)));

    outputs.emplace_back(bytes.begin(), bytes.end());
  }
  return outputs;
}

}  // namespace tosac::ethosu
