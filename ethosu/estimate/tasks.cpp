#include "ethosu/estimate/tasks.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac::ethosu {
namespace {

using timing::Unit;

Unit unit_of(const Kernel& kernel) {
  const KernelKind kind = kernel.kind;
  if (kind == KernelKind::Conv) return kernel.weights_from_ifm2 ? Unit::Matmul : Unit::Convolution;
  if (kind == KernelKind::Depthwise) return Unit::Depthwise;
  if (kind == KernelKind::ReduceSum) return Unit::ReduceSum;
  if (kind == KernelKind::MaxPool) return Unit::MaxPool;
  if (kind == KernelKind::Add || kind == KernelKind::Sub) return Unit::Add;
  if (kind == KernelKind::Mul) return Unit::Multiply;
  if (kind == KernelKind::Div) return Unit::Divide;
  if (kernel.is_resize()) return Unit::Resize;
  if (!kernel.is_elementwise()) return Unit::Pool;
  return kernel.ifm2 ? Unit::Elementwise : Unit::Unary;
}

timing::Shape shape_of(const Extent& extent) {
  return {static_cast<int>(extent.height), static_cast<int>(extent.width),
          static_cast<int>(extent.depth)};
}

timing::Map map_of(const FeatureMap& map) {
  const bool gaps = map.extent.width > 1 && map.stride_x != map.extent.depth * map.type.bytes;
  return {map.type.bytes, map.bricks, !map.bricks && gaps};
}

timing::Axis axis_of(const Window& window) {
  return {window.taps(), window.stride, window.dilation};
}

timing::Task task_of(const Kernel& kernel) {
  const auto [y, x, c] = axes_of(kernel.transpose);
  timing::Task task = {
      .unit = unit_of(kernel),
      .ofm_shape = shape_of(kernel.computed()),
      .ifm_shape = shape_of(kernel.ifm.extent),
      .ifm = map_of(kernel.ifm),
      .ofm = map_of(kernel.ofm),
      .reads_ifm = kernel.ifm.in_memory(),
      .reads_ifm2 = kernel.reads_ifm2(),
      .y = axis_of(kernel.y),
      .x = axis_of(kernel.x),
      .upscaled = kernel.upscale != Upscale::None,
      .block = shape_of(kernel.block),
      .microblock = kernel.microblock,
      .part_kernel = kernel.part_kernel,
      .wide_sums =
          kernel.accumulator == Accumulator::Int40 || kernel.accumulator == Accumulator::Int48,
      .table = kernel.activation != Activation::None,
      .chained_output = !kernel.ofm.in_memory(),
      .ofm_axes = {static_cast<uint8_t>(y), static_cast<uint8_t>(x), static_cast<uint8_t>(c)},
      .reverses_width = kernel.reverse == u85::Reverse::Width,
      .weight_format =
          kernel.fast_weights ? timing::WeightFormat::Fast : timing::WeightFormat::Standard,
      .sparse = kernel.sparse_weights};
  if (kernel.ifm2) {
    task.ifm2_shape = shape_of(kernel.ifm2->extent);
    task.ifm2 = map_of(*kernel.ifm2);
  }
  for (const CoreStreams& streams : kernel.streams) {
    task.weight_bytes += streams.weights.bytes;
    task.record_bytes += streams.scales.bytes;
  }
  return task;
}

// Any further region holds inputs or outputs, which lie beside the scratch.
size_t port_of(int region, const System& system) {
  return region == kConstantsRegion     ? system.constants_port
         : region == kFastScratchRegion ? system.cache_port
         : region == kOnChipRegion      ? timing::kOnChip
                                        : system.arena_port;
}

}  // namespace

timing::Cost cost_of(const Kernel& kernel, const System& system, const timing::Machine& machine) {
  timing::Ports ports = {.ifm = port_of(kernel.ifm.region, system),
                         .ofm = port_of(kernel.ofm.region, system)};
  if (kernel.ifm2) ports.ifm2 = port_of(kernel.ifm2->region, system);
  if (kernel.has_records()) {
    const CoreStreams& first = kernel.streams.front();
    ports.weights =
        port_of((first.weights.bytes > 0 ? first.weights : first.scales).region, system);
  }
  return machine.kernel(timing::measure(*system.accelerator, task_of(kernel)), ports);
}

timing::Cost cost_of(const Dma& dma, const System& system, const timing::Machine& machine) {
  const int64_t row_bytes = dma.source.bytes;
  const bool rows_touch = !dma.indices && dma.source_strides.row == row_bytes &&
                          dma.destination_strides.row == row_bytes;
  const int64_t plane_bytes = saturating_product(row_bytes, dma.rows);
  return machine.dma(saturating_product(plane_bytes, dma.planes),
                     port_of(dma.source.region, system), port_of(dma.destination.region, system),
                     rows_touch ? plane_bytes : row_bytes);
}

}  // namespace tosac::ethosu
