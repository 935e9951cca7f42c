#include "ethosu/compiler/cost.h"

#include <algorithm>
#include <cmath>

#include "base/sizes.h"
#include "ethosu/compiler/blocks.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr double kCyclesPerBlock = 8;
constexpr double kCyclesPerKernel = 150;   // Its commands, and filling the pipeline.
constexpr int64_t kWeightLoadCycles = 32;  // For a microblock's weights, however few use them.
constexpr int64_t kRecordBytes = 10;

// The entropy of the weights, with a margin for the code's inefficiency and the padding.
int64_t estimate_bytes(const Kernel& kernel) {
  const Filter& filter = *kernel.filter;
  const int64_t outputs = kernel.output.extent.depth;
  const auto weights = std::span(filter.weights)
                           .subspan(filter.index(kernel.first_filter_output, 0, 0, 0),
                                    filter.index(outputs, 0, 0, 0));
  std::array<int64_t, 512> counts = {};
  for (const int16_t weight : weights) ++counts[weight + 256];
  const int64_t taps = filter.height * filter.width;
  const int bytes = kernel.input.element_bytes;
  const int64_t per_output = kernel.unit == Unit::Depthwise ? round_up(taps, 4)
                             : is_part_kernel(kernel)
                                 ? round_up(taps, 4 / bytes) * round_up(filter.inputs, 8)
                                 : taps * round_up(filter.inputs, 32 / bytes);
  const int64_t total = per_output * round_up(outputs, kMicroblockDepth);
  counts[256] += total - std::ssize(weights);
  double bits = 0;
  for (const double count : counts)
    bits -= count > 0 ? count * std::log2(count / static_cast<double>(total)) : 0;
  return static_cast<int64_t>(bits / 8 * 1.06) + total / 64 + outputs * kRecordBytes + 64;
}

double output_cycles_per_element(const Accelerator& npu, const Kernel& kernel) {
  double cycles = 0.25;
  if (kernel.unit == Unit::Elementwise) {
    const bool is_product = kernel.elementwise == ElementwiseMode::Mul;
    cycles = kernel.input.element_bytes == 4 ? 1.125 : is_product ? 0.5 : 0.75;
  } else if (has_40_bit_sums(kernel)) {
    cycles = 0.375;
  }
  if (npu.macs_per_core == 128) cycles = std::min(2 * cycles, 1.5);
  return (kernel.activation.table ? std::max(cycles, 1.0) : cycles) / npu.cores;
}

// For one block of so many microblocks across, and one microblock deep.
int64_t mac_cycles(const Kernel& kernel, int64_t microblocks) {
  const int64_t taps = kernel.y.taps * kernel.x.taps;
  const int64_t depth = kernel.input.extent.depth;
  const int64_t bytes = kernel.input.element_bytes;
  if (kernel.unit == Unit::Elementwise) return 0;
  if (kernel.unit == Unit::Depthwise)
    return std::max(kWeightLoadCycles, 4 * microblocks * bytes) * ceil_div(taps, 4);
  if (kernel.keeps_channels()) return std::max<int64_t>(taps, 4) * microblocks * bytes;
  const int64_t steps = is_part_kernel(kernel) ? ceil_div(taps, 4 / bytes) * ceil_div(depth, 8)
                                               : taps * ceil_div(depth, bytes == 2 ? 16 : 32);
  return std::max(kWeightLoadCycles, 4 * microblocks) * steps;
}

struct Pieces {
  int64_t size = 0;
  int64_t count = 0;
};

// Cuts an axis into parts, and each of those into blocks.
std::array<Pieces, 3> cut(int64_t size, int64_t part, int64_t block) {
  const int64_t parts = size / part;
  const int64_t rest = size % part;
  return {{{block, parts * (part / block) + rest / block},
           {part % block, part % block > 0 ? parts : 0},
           {rest % block, rest % block > 0 ? 1 : 0}}};
}

Work measure(const Accelerator& npu, const Kernel& kernel, Extent part, const Tiling& tiling,
             int64_t weight_bytes) {
  const Extent whole = kernel.output.extent;
  const Extent block = tiling.block;
  const auto slices = static_cast<double>(ceil_div(whole.depth, part.depth));
  const double depth_blocks =
      static_cast<double>(ceil_div(whole.depth, std::min(part.depth, block.depth)));
  const auto groups = static_cast<double>(ceil_div(whole.depth, kMicroblockDepth * npu.cores));
  Work work = {tiling};
  double macs = 0;
  double blocks = 0;
  double positions = 0;
  for (const auto [height, down] : cut(whole.height, part.height, block.height)) {
    for (const auto [width, across] : cut(whole.width, whole.width, block.width)) {
      const auto count = static_cast<double>(down * across);
      const int64_t microblocks =
          ceil_div(height, npu.microblock_height) * ceil_div(width, kMicroblockWidth);
      macs += count * groups * static_cast<double>(mac_cycles(kernel, microblocks));
      positions += count * static_cast<double>(kernel.y.reach({0, height}).size() *
                                               kernel.x.reach({0, width}).size());
      blocks += count;
    }
  }
  const double outputs = static_cast<double>(whole.count());
  const double kernels = static_cast<double>(ceil_div(whole.height, part.height)) * slices;
  work.compute_cycles = std::max(macs, outputs * output_cycles_per_element(npu, kernel)) +
                        blocks * depth_blocks * kCyclesPerBlock + kernels * kCyclesPerKernel;
  work.input_bytes[0] =
      positions * static_cast<double>(kernel.input.extent.depth * kernel.input.element_bytes) *
      (kernel.keeps_channels() ? 1 : depth_blocks);
  if (kernel.input2 && !kernel.scalar) {
    work.input_bytes[1] =
        static_cast<double>(kernel.input2->extent.count() * kernel.input2->element_bytes);
  }
  work.output_bytes = outputs * kernel.output.element_bytes;
  work.weight_bytes = blocks * static_cast<double>(weight_bytes);
  return work;
}

// The sizes worth trying: each is the smallest that cuts the axis into some number of blocks.
std::vector<int64_t> block_sizes(int64_t size, int64_t largest, int64_t granule) {
  std::vector<int64_t> sizes;
  for (int64_t block = granule; block <= largest; block += granule) {
    if (block == granule || ceil_div(size, block) < ceil_div(size, block - granule))
      sizes.push_back(block);
  }
  return sizes;
}

}  // namespace

CostModel::CostModel(const System& system, const Network& network)
    : system_(system), network_(network) {
  for (const Kernel* previous = nullptr; const Kernel& kernel : network.kernels) {
    const bool repeats = previous != nullptr && previous->filter == kernel.filter &&
                         previous->output.extent.depth == kernel.output.extent.depth;
    weight_bytes_.push_back(!kernel.filter ? 0
                            : repeats      ? weight_bytes_.back()
                                           : estimate_bytes(kernel));
    previous = &kernel;
  }
}

const Work& CostModel::work(size_t index, int64_t rows, int64_t channels, size_t weights_port) {
  const Kernel& kernel = network_.kernels[index];
  const Extent whole = kernel.output.extent;
  const Extent part = {std::min(rows, whole.height), whole.width, std::min(channels, whole.depth)};
  const int64_t mode = std::to_underlying(kernel.unit) << 12 |
                       std::to_underlying(kernel.pool) << 8 |
                       std::to_underlying(kernel.elementwise) << 4 |
                       kernel.scalar.has_value() << 1 | kernel.activation.table.has_value();
  const auto npu_key =
      system_.accelerator->is_u85() ? static_cast<int64_t>(index) : mode | kernel.y.upscale << 16;
  const auto [entry, is_new] = known_.try_emplace(
      {npu_key, whole.height, whole.width, whole.depth, part.height, part.depth,
       kernel.input.extent.depth, kernel.input.element_bytes, kernel.output.element_bytes,
       kernel.input2 ? kernel.input2->extent.count() : 0, kernel.y.taps, kernel.y.stride,
       kernel.y.dilation, kernel.x.taps, kernel.x.stride, kernel.x.dilation, weight_bytes_[index],
       kernel.filter ? static_cast<int64_t>(weights_port) : 0});
  if (!is_new) return entry->second;

  const Accelerator& npu = *system_.accelerator;
  const size_t cache = system_.cache_port;
  const Ports ports = {{cache, cache}, cache, weights_port};
  const Extent largest = largest_block(npu, kernel);
  double best = INFINITY;
  for (Tiling tiling : smallest_tilings(npu, kernel)) {
    const Extent granule = tiling.block;
    const std::vector<int64_t> widths = block_sizes(part.width, largest.width, granule.width);
    for (const int64_t height : block_sizes(part.height, largest.height, granule.height)) {
      for (const int64_t depth : block_sizes(part.depth, largest.depth, granule.depth)) {
        const auto too_wide = std::ranges::partition_point(widths, [&](int64_t width) {
          tiling.block = {height, width, depth};
          return fits(npu, kernel, tiling);
        });
        if (too_wide == widths.begin()) break;
        tiling.block = {height, too_wide[-1], depth};
        const Work work = measure(npu, kernel, part, tiling, weight_bytes_[index]);
        // Traffic that the arithmetic hides still counts a little, as it may go to a slower memory.
        const double score = cycles(work, ports) + (work.input_bytes[0] + work.weight_bytes) / 256;
        if (score >= best) continue;
        best = score;
        entry->second = work;
      }
    }
  }
  CHECK(std::isfinite(best));
  return entry->second;
}

double CostModel::cycles(const Work& work, const Ports& ports) const {
  std::array<double, 2> bytes = {};
  for (size_t i = 0; i < ports.inputs.size(); ++i)
    bytes.at(ports.inputs.at(i)) += work.input_bytes.at(i);
  bytes.at(ports.output) += work.output_bytes;
  // Feature maps move in short bursts, whose latency only the cache's port hides.
  const size_t far = 1 - system_.cache_port;
  const double stalls = bytes.at(far) / system_.ports.at(far).bytes_per_cycle;
  bytes.at(ports.weights) += work.weight_bytes;
  return stalls + std::max({work.compute_cycles, bytes[0] / system_.ports[0].bytes_per_cycle,
                            bytes[1] / system_.ports[1].bytes_per_cycle});
}

double CostModel::dma_cycles(int64_t bytes) const {
  const Memory& source = system_.ports.at(system_.constants_port);
  return source.read_latency + static_cast<double>(bytes) / source.bytes_per_cycle;
}

}  // namespace tosac::ethosu::compiler
