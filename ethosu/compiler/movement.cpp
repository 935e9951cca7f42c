#include <algorithm>
#include <ranges>

#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

// Up to so many copies each come from the input, which lets them join a cascade.
constexpr int64_t kMaxDirectCopies = 8;
constexpr int64_t kMaxIndices = UINT16_MAX;  // Of one DMA.

// The indices name columns of the input for a gather, and of the target for a scatter.
Result<> copy_columns(Builder& builder, Unit unit, const View& input, const View& indices,
                      const View& target) {
  const View source = TRY(builder.dense(input));
  const View positions = TRY(builder.readable(indices));
  const auto [batches, count] = std::pair(indices.shape[0], indices.shape[1]);
  TRY(builder.expect_kernels(batches * ceil_div(count, kMaxIndices)));
  for (int64_t batch = 0; batch < batches; ++batch) {
    for (int64_t first = 0; first < count; first += kMaxIndices) {
      const auto part = [&](const View& view, bool is_in_order) {
        const View row = view.sliced(0, batch, 1);
        return is_in_order ? row.sliced(1, first, std::min(kMaxIndices, count - first)) : row;
      };
      builder.network.kernels.push_back(
          {.unit = unit,
           .input = part(source, unit == Unit::Scatter).feature_map(),
           .input2 = part(positions, true).with_axis(0).feature_map(),
           .output = part(target, unit == Unit::Gather).feature_map()});
    }
  }
  return {};
}

// A DMA leaves no gaps between the columns.
Result<> write_densely(Builder& builder, const View& target,
                       const std::function<Result<>(const View&)>& write) {
  if (target.is_dense()) return write(target);
  const View between = builder.allocate(target.type());
  TRY(write(between));
  return builder.copy({between}, target);
}

}  // namespace

Result<View> view_of(Builder& builder, const NodeView& node, const View& input) {
  switch (node.op()) {
    case Op::Reshape: return builder.reshaped(input, node.result_type().shape);
    case Op::Transpose: return input.permuted(node.integers(Arg::Perms));
    case Op::Reverse: return input.reversed(node.integer(Arg::Axis));
    case Op::Slice: break;
    default: return input;
  }
  View part = input;
  for (size_t axis = 0; const int64_t start : node.integers(Arg::Start)) {
    part = part.sliced(axis, start, node.result_type().shape[axis]);
    ++axis;
  }
  return part;
}

std::optional<View> place_of_input(const NodeView& node, size_t input, const View& result) {
  const Shape& shape = node.input_type(input).shape;
  if (node.op() == Op::Reshape) return result.reshaped(shape);
  if (node.op() == Op::Transpose) return result.unpermuted(node.integers(Arg::Perms));
  if (node.op() == Op::Reverse) return result.reversed(node.integer(Arg::Axis));
  if (node.op() == Op::Concat) {
    const size_t axis = node.integer(Arg::Axis);
    int64_t start = 0;
    for (size_t i = 0; i < input; ++i) start += node.input_type(i).shape[axis];
    return result.sliced(axis, start, shape[axis]);
  }
  const std::vector<int64_t> padding = node.integers(Arg::Padding);
  View part = result;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    part = part.sliced(axis, padding[2 * axis], shape[axis]);
  }
  return part;
}

Result<> fill_around(Builder& builder, const View& target, const Shape& starts, const Shape& sizes,
                     int64_t value) {
  View rest = target;
  for (size_t axis = 0; axis < target.rank(); ++axis) {
    const int64_t end = starts[axis] + sizes[axis];
    TRY(builder.fill(rest.sliced(axis, 0, starts[axis]), value));
    TRY(builder.fill(rest.sliced(axis, end, rest.shape[axis] - end), value));
    rest = rest.sliced(axis, starts[axis], sizes[axis]);
  }
  return {};
}

Result<> fill_padding(Builder& builder, const NodeView& node, const View& target) {
  const std::vector<int64_t> padding = node.integers(Arg::Padding);
  const Shape starts(std::from_range, std::views::stride(padding, 2));
  int64_t value = node.integer(Arg::PadConst);
  if (target.dtype == DType::Bool && value != 0) value = builder.abilities.truth;
  return fill_around(builder, target, starts, node.input_type().shape, value);
}

Result<> tile(Builder& builder, const View& input, const View& target) {
  if (element_count(target.shape) / element_count(input.shape) <= kMaxDirectCopies) {
    View source = input;
    for (size_t axis = input.rank(); axis-- > 0;) {
      source = source.with_axis(axis, target.shape[axis] / input.shape[axis]);
    }
    return builder.copy({source}, *target.reshaped(source.shape));
  }
  // What has been written doubles each time.
  View done = target;
  done.shape = input.shape;
  TRY(builder.copy({input}, done));
  for (size_t axis = input.rank(); axis-- > 0;) {
    while (done.shape[axis] < target.shape[axis]) {
      const int64_t count = std::min(done.shape[axis], target.shape[axis] - done.shape[axis]);
      TRY(builder.copy({done.sliced(axis, 0, count)}, done.sliced(axis, done.shape[axis], count)));
      done.shape[axis] += count;
    }
  }
  return {};
}

Result<> gather(Builder& builder, const View& values, const View& indices, const View& target) {
  return write_densely(builder, target, [&](const View& output) {
    return copy_columns(builder, Unit::Gather, values, indices, output);
  });
}

Result<> scatter(Builder& builder, const View& values, const View& indices, const View& updates,
                 const View& target) {
  return write_densely(builder, target, [&](const View& output) -> Result<> {
    TRY(builder.copy({values}, output));
    return copy_columns(builder, Unit::Scatter, updates, indices, output);
  });
}

}  // namespace tosac::ethosu::compiler
