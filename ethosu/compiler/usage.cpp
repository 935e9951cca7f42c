#include "ethosu/compiler/usage.h"

#include <algorithm>
#include <set>

#include "base/sizes.h"

namespace tosac::ethosu::compiler {
namespace {

bool is_box_of_bricks(const Buffer& buffer, const FeatureMap& map) {
  const int64_t pixel_bytes = buffer.extent.depth * buffer.element_bytes;
  const int64_t channel = map.offset_bytes % pixel_bytes / buffer.element_bytes;
  // No stream of Vela's for a U85 has uint16 in bricks.
  if (map.is_unsigned && map.element_bytes == 2) return false;
  return map.element_bytes == buffer.element_bytes && map.channel_step == 1 &&
         (map.extent.width == 1 || map.x_stride_bytes == pixel_bytes) &&
         channel % kBrickDepth == 0 && channel + map.extent.depth <= buffer.extent.depth;
}

bool covers_alike(const Network& network, const FeatureMap& a, const FeatureMap& b) {
  const auto key = [&](const FeatureMap& map) {
    const Buffer& buffer = network.buffers[map.buffer];
    return std::tuple(buffer.extent, buffer.element_bytes, map.offset_bytes, map.extent,
                      map.y_stride_bytes, map.x_stride_bytes, map.element_bytes, map.channel_step);
  };
  return key(a) == key(b) && a.extent.count() == network.buffers[a.buffer].extent.count();
}

void find_replacement(const Network& network, const std::set<size_t>& results, size_t position,
                      std::vector<Usage>& usages) {
  const Kernel& kernel = network.kernels[position];
  Usage& output = usages[kernel.output.buffer];
  if (kernel.unit != Unit::Elementwise || output.first != position) return;
  const std::vector<const FeatureMap*> inputs = kernel.inputs();
  for (const FeatureMap* input : inputs) {
    const Usage& usage = usages[input->buffer];
    const auto is_safe = [&](const FeatureMap* each) {
      return each->buffer != input->buffer || covers_alike(network, *each, kernel.output);
    };
    const bool is_result = results.contains(input->buffer);
    if (!network.buffers[input->buffer].constant && usage.last == position && !is_result &&
        usage.is_bricks == output.is_bricks && std::ranges::all_of(inputs, is_safe)) {
      output.can_replace = input->buffer;
    }
  }
}

}  // namespace

std::optional<RowMap> row_map(const Buffer& buffer, const FeatureMap& map) {
  const int64_t row_bytes = buffer.row_bytes();
  const int64_t step_bytes = map.extent.height > 1 ? map.y_stride_bytes : 0;
  const int64_t across = (map.extent.width - 1) * map.x_stride_bytes;
  const int64_t deep = (map.extent.depth - 1) * map.c_stride_bytes();
  const int64_t end = map.offset_bytes % row_bytes + across + deep + map.element_bytes;
  if (step_bytes < 0 || step_bytes % row_bytes != 0 || across < 0 || deep < 0 || end > row_bytes)
    return std::nullopt;
  return RowMap{map.offset_bytes / row_bytes, step_bytes / row_bytes};
}

std::vector<Usage> find_usages(const Network& network, Goal goal) {
  std::vector<Usage> usages(network.buffers.size());
  const auto use = [&](const FeatureMap& map, size_t position) -> Usage& {
    const Kernel& kernel = network.kernels[position];
    const Buffer& buffer = network.buffers[map.buffer];
    Usage& usage = usages[map.buffer];
    usage.first = std::min(usage.first, position);
    usage.last = position;
    usage.goes_by_rows &= !kernel.is_dma() && row_map(buffer, map).has_value();
    usage.is_bricks &= usage.goes_by_rows && is_box_of_bricks(buffer, map);
    return usage;
  };
  for (size_t i = 0; const Kernel& kernel : network.kernels) {
    for (const FeatureMap* input : kernel.inputs()) {
      Usage& usage = use(*input, i);
      usage.first_read = std::min(usage.first_read, i);
      // The hardware sums int32 channels only in NHWC.
      usage.is_bricks &= !kernel.is_pool(PoolMode::ReduceSum);
    }
    use(kernel.output, i).last_write = i;
    // A transposed output cannot be in two tiles, as a ring would need.
    usages[kernel.output.buffer].goes_by_rows &= !kernel.output.is_transposed();
    ++i;
  }
  for (const size_t input : network.inputs) {
    usages[input].first = 0;
    usages[input].is_port = true;
  }
  for (const size_t output : network.outputs) {
    usages[output].last = network.kernels.size() - 1;
    usages[output].is_port = true;
  }
  for (size_t i = 0; const Buffer& buffer : network.buffers) {
    Usage& usage = usages[i++];
    if (buffer.constant) usage = {.is_bricks = false};
    const int64_t depth = buffer.extent.depth;
    const int64_t padded = round_up(depth, kBrickDepth);
    usage.is_bricks &= !usage.is_port && depth != kBrickDepth &&
                       (goal == Goal::Size ? padded == depth : padded < 2 * depth);
    usage.row_bytes =
        buffer.extent.width * (usage.is_bricks ? padded : depth) * buffer.element_bytes;
    usage.size_bytes = round_up(buffer.extent.height * usage.row_bytes, kAlignment);
  }
  const std::set<size_t> results(std::from_range, network.outputs);
  for (size_t i = 0; i < network.kernels.size(); ++i) find_replacement(network, results, i, usages);
  return usages;
}

}  // namespace tosac::ethosu::compiler
