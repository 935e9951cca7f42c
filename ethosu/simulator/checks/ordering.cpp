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

Extent block_counts(const Kernel& kernel) {
  const Extent& extent = kernel.ofm.extent;
  return {ceil_div(extent.height, kernel.block.height), ceil_div(extent.width, kernel.block.width),
          ceil_div(extent.depth, kernel.block.depth)};
}

// Blocks go through the depth first, then the width, then the height.
Box output_block(const Kernel& kernel, int64_t index) {
  const Extent counts = block_counts(kernel);
  const auto part = [](int64_t position, int64_t size, int64_t limit) {
    return Interval{position * size, std::min((position + 1) * size, limit)};
  };
  const Extent& extent = kernel.ofm.extent;
  return {part(index / counts.depth / counts.width, kernel.block.height, extent.height),
          part(index / counts.depth % counts.width, kernel.block.width, extent.width),
          part(index % counts.depth, kernel.block.depth, extent.depth)};
}

// A job is one block of the output with one block of the input's depth.
int64_t jobs_per_block(const Kernel& kernel) {
  return sums_channels(kernel) ? ceil_div(kernel.ifm.extent.depth, ifm_block_depth(kernel)) : 1;
}

Box job_input(const Kernel& kernel, const FeatureMap& map, int64_t job) {
  const Box output = output_block(kernel, job / jobs_per_block(kernel));
  if (kernel.is_elementwise()) {
    const auto part = [](Interval outputs, int64_t size) {
      return size == 1 ? Interval{0, 1} : outputs;
    };
    return {part(output.y, map.extent.height), part(output.x, map.extent.width),
            part(output.c, map.extent.depth)};
  }
  const int64_t upscale = kernel.upscale == Upscale::None ? 1 : 2;
  const auto part = [&](Interval outputs, const Window& window) {
    return Interval{(outputs.begin * window.stride - window.pad_before) / upscale,
                    ceil_div(window.reach(outputs.end) - window.pad_before, upscale)};
  };
  const int64_t depth = ifm_block_depth(kernel);
  const int64_t channel = job % jobs_per_block(kernel) * depth;
  return {part(output.y, kernel.y), part(output.x, kernel.x),
          sums_channels(kernel) ? Interval{channel, channel + depth} : output.c};
}

}  // namespace

Traffic traffic_of(const Operation& operation) {
  if (const auto* dma = std::get_if<Dma>(&operation.action)) {
    return {&operation,
            {{"source", Footprint(dma->source)}},
            {"destination", Footprint(dma->destination)}};
  }
  const auto& kernel = std::get<Kernel>(operation.action);
  Traffic traffic = {.operation = &operation, .write = {"OFM", Footprint(kernel.ofm), &kernel.ofm}};
  std::vector<Access>& reads = traffic.reads;
  reads.push_back({"IFM", Footprint(kernel.ifm), &kernel.ifm});
  if (kernel.reads_ifm2()) reads.push_back({"IFM2", Footprint(*kernel.ifm2), &*kernel.ifm2});
  for (const CoreStreams& streams : kernel.streams) {
    reads.push_back({"weight stream", Footprint(streams.weights)});
    reads.push_back({"scale stream", Footprint(streams.scales)});
  }
  if (kernel.table) reads.push_back({"table", Footprint(*kernel.table)});
  return traffic;
}

Result<> InFlight::start(Traffic traffic) {
  TRY(check_apart(traffic, dmas_, "DMA_WAIT"));
  if (std::holds_alternative<Dma>(traffic.operation->action)) {
    TRY(check_apart(traffic, kernels_, "KERNEL_WAIT"));
    dmas_.push_back(std::move(traffic));
    keep_newest(dmas_, max_dmas_);
  } else {
    if (!kernels_.empty()) TRY(check_after_kernel(traffic, kernels_.back()));
    kernels_.push_back(std::move(traffic));
    keep_newest(kernels_, kMaxKernels);
  }
  return {};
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
  const auto& kernel = std::get<Kernel>(now.operation->action);
  const auto& previous = std::get<Kernel>(before.operation->action);
  const int64_t jobs = block_counts(kernel).elements() * jobs_per_block(kernel);
  const int64_t blocks = block_counts(previous).elements();
  for (const Access& read : now.reads) {
    if (read.map == nullptr) {
      if (!overlaps_.between(read.footprint, before.write.footprint)) continue;
      return malformed("a KERNEL_WAIT is missing: the {} is written by {}, which may be running",
                       read.operand, before.operation->title());
    }
    // A job runs beside the block so far from the end if their distances sum to less than BLOCKDEP.
    for (int64_t distance = 0; distance < kernel.blockdep; ++distance) {
      for (int64_t job = 0; job <= distance && job < jobs; ++job) {
        const int64_t block = blocks - 1 - (distance - job);
        if (block < 0) continue;
        const std::optional<int64_t> shared =
            overlaps_.between(Footprint(*read.map, job_input(kernel, *read.map, job)),
                              Footprint(previous.ofm, output_block(previous, block)));
        if (!shared) continue;
        return malformed(
            "BLOCKDEP is {}, but at more than {} the {} may be read at {} before {} has written it",
            kernel.blockdep, distance, read.operand, place(read.map->region, *shared),
            before.operation->title());
      }
    }
  }
  return {};
}

}  // namespace tosac::ethosu::checks
