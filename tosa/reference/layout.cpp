// The operators that copy elements, bit for bit.

#include <algorithm>

#include "tosa/reference/operation.h"

namespace tosac::reference {
namespace {

// Coordinate i along an axis of the result reads the source at `first + i * step`, taken modulo
// `size` if `repeats`. Outside 0 to `size` it reads the padding.
struct SourceAxis {
  int64_t size;
  int64_t stride;
  int64_t first = 0;
  int64_t step = 1;
  bool repeats = false;
};

std::vector<SourceAxis> axes_of(const Shape& shape) {
  std::vector<SourceAxis> axes(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    axes[axis] = {shape[axis], stride};
  }
  return axes;
}

struct Copy {
  Elements source;
  std::vector<SourceAxis> axes;
  Output& out;
  int64_t padding = 0;
  int64_t next = 0;

  void run(size_t axis = 0, int64_t offset = 0, bool inside = true) {
    const SourceAxis& from = axes[axis];
    const int64_t length = out.shape()[axis];
    int64_t at = from.first;
    for (int64_t i = 0; i < length; ++i, at += from.step) {
      if (from.repeats && at == from.size) at = 0;
      const bool reads = inside && at >= 0 && at < from.size;
      if (axis + 1 < axes.size()) {
        run(axis + 1, offset + at * from.stride, reads);
      } else {
        out.set_integer(next++, reads ? source.integer(offset + at * from.stride) : padding);
      }
    }
  }
};

SourceAxis source_axis(const Operation& op, const std::vector<SourceAxis>& axes, int64_t axis) {
  if (op.op() == Op::Transpose) return axes[op.integers(Arg::Perms)[axis]];
  SourceAxis from = axes[axis];
  from.repeats = op.op() == Op::Tile;
  if (op.op() == Op::Slice) from.first = op.integers(Arg::Start)[axis];
  if (op.op() == Op::Pad) from.first = -op.integers(Arg::Padding)[2 * axis];
  if (op.op() == Op::Reverse && axis == op.integer(Arg::Axis)) {
    from.first = from.size - 1;
    from.step = -1;
  }
  return from;
}

void run_concat(Operation& op) {
  Output& out = op.output();
  const int64_t rows =
      element_count({out.shape().begin(), out.shape().begin() + op.integer(Arg::Axis)});
  int64_t column = 0;
  for (const Tensor& part : op.values()) {
    const int64_t width = part.type.element_count() / rows;
    for (int64_t row = 0; row < rows; ++row) {
      out.copy(row * (out.count() / rows) + column, part, row * width, width);
    }
    column += width;
  }
}

}  // namespace

Tensor broadcast(const Tensor& tensor, const Shape& shape) {
  if (tensor.type.shape == shape) return tensor;
  Output out({tensor.type.dtype, shape}, false);
  Copy copy{Elements(tensor), axes_of(tensor.type.shape), out};
  for (SourceAxis& axis : copy.axes) axis.repeats = true;
  copy.run();
  return out.take_tensor();
}

void run_view(Operation& op) {
  const Tensor& source = op.values()[0];
  Output& out = op.output();
  if (op.op() == Op::Concat) return run_concat(op);
  if (op.op() == Op::Reshape || op.op() == Op::Identity) return out.copy(0, source, 0, out.count());
  const std::vector<SourceAxis> axes = axes_of(source.type.shape);
  Copy copy{Elements(source), {}, out};
  for (size_t axis = 0; axis < axes.size(); ++axis)
    copy.axes.push_back(source_axis(op, axes, axis));
  if (op.op() == Op::Pad) copy.padding = Elements(op.value(Arg::PadConst)).integer(0);
  copy.run();
}

Result<> run_gather(Operation& op) {
  const Tensor& values = op.value(Arg::Values);
  const Tensor& indices = op.value(Arg::Indices);
  const int64_t rows = values.type.shape[1];
  const int64_t channels = values.type.shape[2];
  for (int64_t i = 0; i < op.output().count() / channels; ++i) {
    const int64_t row = indices.integer(i);
    if (row < 0 || row >= rows) {
      return op.undefined(i * channels, "the index is {}, but must be from 0 to {}", row, rows - 1);
    }
    const int64_t batch = i / indices.type.shape[1];
    op.output().copy(i * channels, values, (batch * rows + row) * channels, channels);
  }
  return {};
}

Result<> run_scatter(Operation& op) {
  const Tensor& indices = op.value(Arg::Indices);
  Output& out = op.output();
  const int64_t rows = out.shape()[1];
  const int64_t channels = out.shape()[2];
  out.copy(0, op.value(Arg::ValuesIn), 0, out.count());
  std::vector<bool> written(out.count() / channels);
  for (int64_t i = 0; i < indices.type.element_count(); ++i) {
    const int64_t row = indices.integer(i);
    const int64_t target = i / indices.type.shape[1] * rows + std::clamp<int64_t>(row, 0, rows - 1);
    if (row < 0 || row >= rows || written[target]) {
      return op.undefined(target * channels,
                          "indices{} is {}, but must be from 0 to {} and not repeat in its batch",
                          to_string(coordinates(indices.type.shape, i)), row, rows - 1);
    }
    written[target] = true;
    out.copy(target * channels, op.value(Arg::Input), i * channels, channels);
  }
  return {};
}

}  // namespace tosac::reference
