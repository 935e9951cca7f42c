#include "ethosu/simulator/checks/ordering.h"

#include <algorithm>

#include "base/sizes.h"
#include "ethosu/simulator/checks/limits.h"

namespace tosac::ethosu::checks {
namespace {

constexpr size_t kMaxKernels = 2;

void keep_newest(std::deque<Traffic>& queue, size_t count) {
  while (queue.size() > count) queue.pop_front();
}

// Blocks go through the depth first, then the width, then the height.
Box output_block(const Kernel& kernel, int64_t index, const Extent& counts) {
  const auto part = [](int64_t position, int64_t size, int64_t limit) {
    return Interval{position * size, std::min((position + 1) * size, limit)};
  };
  const Extent extent = kernel.computed();
  return {part(index / counts.depth / counts.width, kernel.block.height, extent.height),
          part(index / counts.depth % counts.width, kernel.block.width, extent.width),
          part(index % counts.depth, kernel.block.depth, extent.depth)};
}

Box as_stored(const Kernel& kernel, const Box& computed) {
  std::array parts = {computed.y, computed.x, computed.c};
  if (kernel.reverse != u85::Reverse::None) {
    const Extent extent = kernel.computed();
    const int axis = std::to_underlying(kernel.reverse) - 1;
    const int64_t size = std::array{extent.height, extent.width, extent.depth}.at(axis);
    parts.at(axis) = {size - parts.at(axis).end, size - parts.at(axis).begin};
  }
  const auto [first, second, third] = axes_of(kernel.transpose);
  return {parts.at(first), parts.at(second), parts.at(third)};
}

// A job is one block of the output with one block of the input's depth.
struct Jobs {
  Extent blocks;
  int64_t input_depth = 0;
  int64_t per_block = 1;

  [[nodiscard]] int64_t count() const { return blocks.elements() * per_block; }
};

Jobs jobs_of(const Kernel& kernel, const Accelerator& accelerator) {
  Jobs jobs = {block_counts(kernel), ifm_block_depth(kernel, accelerator)};
  if (!kernel.sums_channels()) return jobs;
  jobs.per_block = ceil_div(kernel.ifm.extent.depth, jobs.input_depth);
  // A U85 may reuse the input that it holds, so a job that reads nothing new is not relied on.
  if (accelerator.is_u85()) jobs.blocks.depth = 1;
  return jobs;
}

Box job_input(const Kernel& kernel, const FeatureMap& map, const Jobs& jobs, int64_t job) {
  const Box output = output_block(kernel, job / jobs.per_block, jobs.blocks);
  if (kernel.is_resize()) {
    const auto part = [](Interval outputs, const ResizeAxis& axis) {
      const auto pixel = [&](int64_t n) {
        return floor_div(n * axis.denominator + axis.offset, axis.numerator);
      };
      return Interval{pixel(outputs.begin), pixel(outputs.end - 1) + 2};
    };
    return {part(output.y, kernel.resize_y), part(output.x, kernel.resize_x), output.c};
  }
  if (kernel.is_elementwise()) {
    const auto part = [](Interval outputs, int64_t size) {
      return size == 1 ? Interval{0, 1} : outputs;
    };
    return {part(output.y, map.extent.height), part(output.x, map.extent.width),
            part(output.c, map.extent.depth)};
  }
  const int64_t channel = job % jobs.per_block * jobs.input_depth;
  const Interval channels =
      kernel.sums_channels() ? Interval{channel, channel + jobs.input_depth} : output.c;
  if (&map != &kernel.ifm)
    return kernel.weights_from_ifm2 ? Box{{0, 1}, output.c, channels} : output;
  const int64_t upscale = kernel.upscale == Upscale::None ? 1 : 2;
  const auto part = [&](Interval outputs, const Window& window) {
    return Interval{(outputs.begin * window.stride - window.pad_before) / upscale,
                    ceil_div(window.reach(outputs.end) - window.pad_before, upscale)};
  };
  return {part(output.y, kernel.y), part(output.x, kernel.x), channels};
}

// An indexed end may touch any row up to the highest index.
Footprint dma_end(const Dma& dma, bool is_source) {
  const Range& first = is_source ? dma.source : dma.destination;
  const DmaStrides strides = is_source ? dma.source_strides : dma.destination_strides;
  if (!dma.indices || dma.indices->on_source != is_source)
    return {first, dma.rows, dma.planes, strides};
  // So many rows lie outside any region, and more could overflow.
  const int64_t most = (int64_t{1} << 48) / std::max<int64_t>(std::abs(strides.row), 1);
  return {first, std::min(dma.indices->highest + 1, most), strides.plane == 0 ? 1 : dma.planes,
          strides};
}

}  // namespace

Traffic traffic_of(const Operation& operation) {
  if (const auto* dma = std::get_if<Dma>(&operation.action)) {
    Traffic traffic = {
        &operation, {{"source", dma_end(*dma, true)}}, {"destination", dma_end(*dma, false)}};
    if (dma->indices) traffic.reads.push_back({"index list", Footprint(dma->indices->range)});
    return traffic;
  }
  const auto& kernel = std::get<Kernel>(operation.action);
  const auto access = [&](std::string_view operand, const FeatureMap& map) {
    return Access{operand, Footprint(map), &map, &kernel};
  };
  Traffic traffic = {.operation = &operation, .write = access("OFM", kernel.ofm)};
  std::vector<Access>& reads = traffic.reads;
  if (kernel.ifm.in_memory()) reads.push_back(access("IFM", kernel.ifm));
  if (kernel.reads_ifm2()) reads.push_back(access("IFM2", *kernel.ifm2));
  for (const CoreStreams& streams : kernel.streams) {
    reads.push_back({"weight stream", Footprint(streams.weights)});
    reads.push_back({"scale stream", Footprint(streams.scales)});
  }
  if (kernel.table) reads.push_back({"table", Footprint(*kernel.table)});
  return traffic;
}

Result<> InFlight::check(const Traffic& traffic) {
  TRY(check_apart(traffic, dmas_, "DMA_WAIT"));
  if (std::holds_alternative<Dma>(traffic.operation->action)) {
    return check_apart(traffic, kernels_, "KERNEL_WAIT");
  }
  return kernels_.empty() ? Result<>() : check_after_kernel(traffic, kernels_.back());
}

void InFlight::start(Traffic traffic) {
  const bool is_dma = std::holds_alternative<Dma>(traffic.operation->action);
  std::deque<Traffic>& queue = is_dma ? dmas_ : kernels_;
  queue.push_back(std::move(traffic));
  keep_newest(queue, is_dma ? accelerator_.dmas_in_flight : kMaxKernels);
}

Result<> InFlight::check_idle() const {
  if (kernels_.empty() && dmas_.empty()) return {};
  return malformed("a {} is missing: {} may be running", dmas_.empty() ? "KERNEL_WAIT" : "DMA_WAIT",
                   (dmas_.empty() ? kernels_ : dmas_).back().operation->title());
}

void InFlight::wait(KernelWait wait) { keep_newest(kernels_, wait.in_flight); }
void InFlight::wait(DmaWait wait) { keep_newest(dmas_, wait.in_flight); }

Result<> InFlight::check_apart(const Traffic& now, const std::deque<Traffic>& queue,
                               std::string_view remedy) {
  for (const Traffic& before : queue) {
    const auto check = [&](const Access& own, const Access& other) -> Result<> {
      const std::optional<int64_t> shared = overlaps_.between(own.footprint, other.footprint);
      if (!shared) return {};
      return malformed("a {} is missing: the {} shares {} with the {} of {}, which may be running",
                       remedy, own.operand, place(own.footprint.region(), *shared), other.operand,
                       before.operation->title());
    };
    for (const Access& read : now.reads) TRY(check(read, before.write));
    for (const Access& read : before.reads) TRY(check(now.write, read));
    TRY(check(now.write, before.write));
  }
  return {};
}

// Kernels go through one pipeline in order, so only a read can overtake a write.
Result<> InFlight::check_after_kernel(const Traffic& now, const Traffic& before) {
  for (const Access& read : now.reads) {
    if (read.map != nullptr) {
      TRY(check_blockdep(read, before));
    } else if (overlaps_.between(read.footprint, before.write.footprint)) {
      return malformed("a KERNEL_WAIT is missing: the {} is written by {}, which may be running",
                       read.operand, before.operation->title());
    }
  }
  return {};
}

// A job runs beside the block so far from the end if their distances sum to less than BLOCKDEP.
Result<> InFlight::check_blockdep(const Access& read, const Traffic& before) {
  const Kernel& kernel = *read.kernel;
  const Kernel& previous = *before.write.kernel;
  const Jobs jobs = jobs_of(kernel, accelerator_);
  const Extent blocks = block_counts(previous);
  for (int64_t distance = 0; distance < kernel.blockdep; ++distance) {
    for (int64_t job = 0; job <= distance && job < jobs.count(); ++job) {
      const int64_t block = blocks.elements() - 1 - (distance - job);
      if (block < 0) continue;
      const std::optional<int64_t> shared = overlaps_.between(
          Footprint(*read.map, job_input(kernel, *read.map, jobs, job)),
          Footprint(previous.ofm, as_stored(previous, output_block(previous, block, blocks))));
      if (!shared) continue;
      return malformed(
          "BLOCKDEP is {}, but at more than {} the {} may be read at {} before {} has written it",
          kernel.blockdep, distance, read.operand, place(read.map->region, *shared),
          before.operation->title());
    }
  }
  return {};
}

}  // namespace tosac::ethosu::checks
