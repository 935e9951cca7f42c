#include "ethosu/compiler/network.h"

#include <algorithm>

namespace tosac::ethosu::compiler {
namespace {

using Size = int64_t Extent::*;

void narrow(FeatureMap& map, Size axis, Range range) {
  const int64_t stride = axis == &Extent::height  ? map.y_stride_bytes
                         : axis == &Extent::width ? map.x_stride_bytes
                                                  : map.c_stride_bytes();
  map.offset_bytes += range.begin * stride;
  map.extent.*axis = range.size();
}

void narrow_output(Kernel& kernel, Size axis, Range range) {
  if (kernel.is_matmul()) {
    if (axis == &Extent::depth) narrow(*kernel.input2, &Extent::width, range);
  } else if (kernel.input2 && kernel.input2->extent.*axis > 1) {
    narrow(*kernel.input2, axis, range);
  }
  narrow(kernel.output, axis, range);
}

Kernel crop_spatial(Kernel kernel, Size axis, Window Kernel::* along, Range range) {
  Window& window = kernel.*along;
  const Range reach = window.reach(range);
  const int64_t size = kernel.input.extent.*axis;
  const Range real = {std::max<int64_t>(reach.begin, 0), std::min(reach.end, size)};
  CHECK(real.size() > 0 && !kernel.is_dma());
  window.pad_before += real.begin * window.upscale - range.begin * window.stride;
  window.pad_after = reach.end - real.end;
  CHECK(!kernel.repeats_input() || window.pad_before == 0);
  narrow(kernel.input, axis, real);
  narrow_output(kernel, axis, range);
  return kernel;
}

}  // namespace

std::vector<const FeatureMap*> Kernel::inputs() const {
  if (input2 && !scalar) return {&input, &*input2};
  return {&input};
}

Kernel crop_rows(Kernel kernel, Range rows) {
  return crop_spatial(std::move(kernel), &Extent::height, &Kernel::y, rows);
}

Kernel crop_columns(Kernel kernel, Range columns) {
  return crop_spatial(std::move(kernel), &Extent::width, &Kernel::x, columns);
}

Kernel crop_channels(Kernel kernel, Range channels) {
  if (kernel.keeps_channels()) narrow(kernel.input, &Extent::depth, channels);
  narrow_output(kernel, &Extent::depth, channels);
  kernel.first_filter_output += channels.begin;
  return kernel;
}

}  // namespace tosac::ethosu::compiler
