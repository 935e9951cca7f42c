#include <algorithm>
#include <numeric>

#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

using enum ElementwiseMode;

constexpr int64_t kMaxPositions = 32768;  // That a pool can tell apart.
constexpr int kPositionShift = 16;        // It gives the position above the value.
// A pool works on 8 channels or more at once, so thinner rows are first folded to this length.
constexpr int64_t kLanes = 8;
constexpr int64_t kFewElements = 4096;  // Too few to pay for more operations.

// The axes that are reduced, which are next to each other, as the middle one of three.
Shape three_axes(const Shape& input, const Shape& output) {
  Shape shape = {1, 1, 1};
  for (size_t axis = 0; axis < input.size(); ++axis) {
    shape[input[axis] != output[axis] ? 1 : shape[1] > 1 ? 2 : 0] *= input[axis];
  }
  return shape;
}

// Adds the two halves of the middle axis, again and again.
Result<View> add_halves(Builder& builder, View values) {
  std::vector<View> odd_ones;
  for (int64_t size = values.shape[1]; size > 1; size /= 2) {
    if (size % 2 == 1) odd_ones.push_back(values.sliced(1, size - 1, 1));
    values = TRY(
        builder.computed(Add, values.sliced(1, 0, size / 2), values.sliced(1, size / 2, size / 2)));
  }
  for (const View& odd : odd_ones) values = TRY(builder.computed(Add, values, odd));
  return values;
}

// A sum of 8-bit elements is a convolution with equal weights.
Result<> sum_narrow(Builder& builder, Input input, const View& target, const Epilogue& epilogue) {
  const Shape shape = three_axes(input.view.shape, target.shape);
  const auto [outer, count, inner] = std::tuple(shape[0], shape[1], shape[2]);
  const int64_t weight = std::exchange(input.prologue.scale, {}).multiplier;
  Convolution term = {.is_depthwise = inner > 1};
  Shape image = {1, 1, outer, count};
  Shape output = {1, 1, outer, 1};
  term.filter = {.inputs = count};
  if (inner > 1) {
    // A square window has the fewest pieces.
    int64_t rows = outer == 1 ? std::min<int64_t>(count, 64) : 1;
    while (count % rows != 0 || rows * rows > count) --rows;
    image = {1, outer * rows, count / rows, inner};
    output = {1, outer, 1, inner};
    term.filter = {inner, rows, count / rows};
  }
  TRY(fill_filter(builder, term.filter, weight));
  const View source = TRY(builder.reshaped(input.view, image));
  term.input = {source, input.prologue};
  const std::optional<View> direct = target.reshaped(output);
  if (direct && direct->is_readable() && epilogue.scales.size() == 1) {
    return convolve(builder, std::move(term), *direct, epilogue);
  }
  const View sums = builder.allocate({DType::Int32, output});
  TRY(convolve(builder, std::move(term), sums, {}));
  return rescale(builder, {*sums.reshaped(target.shape)}, target, epilogue);
}

// Of the middle axis of three.
Result<> pool_rows(Builder& builder, PoolMode mode, const View& values, const View& target,
                   const Epilogue& epilogue) {
  const View source = TRY(builder.readable(values));
  return builder.write_as(target, {1, values.shape[0], 1, values.shape[2]},
                          [&](const View& output) {
                            return add_windowed(builder, {.pool = mode, .x = {values.shape[1]}},
                                                {source.with_axis(0)}, output, epilogue);
                          });
}

}  // namespace

Result<> reduce_sum(Builder& builder, const Input& input, const View& target,
                    const Epilogue& epilogue) {
  if (input.view.dtype == DType::Int8) return sum_narrow(builder, input, target, epilogue);
  const Shape shape = three_axes(input.view.shape, target.shape);
  if (shape[2] > 1 || shape[1] > kMaxExtent) {
    View values = TRY(widened(builder, input));
    values = TRY(builder.reshaped(values, shape));
    const View sums = TRY(add_halves(builder, values));
    return rescale(builder, {TRY(builder.reshaped(sums, target.shape))}, target, epilogue);
  }
  const Shape row = {1, shape[0], 1};
  const std::optional<View> direct =
      epilogue.scales.size() == 1 ? target.reshaped(row) : std::nullopt;
  const View sums = direct ? *direct : builder.allocate({DType::Int32, row});
  const View values = TRY(builder.reshaped(input.view, {1, shape[0], shape[1]}));
  Kernel kernel = {.pool = PoolMode::ReduceSum, .output = sums.feature_map()};
  kernel.input = TRY(builder.readable(values)).feature_map();
  if (direct) epilogue.apply_to(kernel);
  TRY(builder.add(std::move(kernel)));
  return direct ? Result<>() : rescale(builder, {*sums.reshaped(target.shape)}, target, epilogue);
}

Result<> reduce_extreme(Builder& builder, ElementwiseMode mode, const View& input,
                        const View& target) {
  const Abilities& abilities = builder.abilities;
  const Shape shape = three_axes(input.shape, target.shape);
  View values = TRY(builder.reshaped(input, shape));
  const bool can_pool = abilities.has_reductions || (mode == Max && size_bytes(input.dtype) <= 2);
  const bool is_thin = shape[2] < kLanes && element_count(shape) > kFewElements;
  const int64_t longest = !can_pool                             ? 2
                          : is_thin && abilities.has_reductions ? kLanes
                                                                : abilities.longest_reduction;
  // The two halves may share an element.
  const auto half = [&](int64_t which) {
    const int64_t size = ceil_div(values.shape[1], 2);
    return values.sliced(1, which * (values.shape[1] - size), size);
  };
  while (values.shape[1] > longest) values = TRY(builder.computed(mode, half(0), half(1)));
  if (can_pool)
    return pool_rows(builder, mode == Max ? PoolMode::Max : PoolMode::Min, values, target, {});
  return builder.write_as(target, half(0).shape, [&](const View& output) {
    return builder.elementwise(mode, {half(0)}, Input{half(1)}, output);
  });
}

Result<> argmax(Builder& builder, size_t axis, const View& input, const View& target) {
  const int64_t count = input.shape[axis];
  if (count == 1) return builder.fill(target, 0);
  const Shape shape = three_axes(input.shape, input.sliced(axis, 0, 1).shape);
  const View values = TRY(builder.reshaped(input, shape));
  if (builder.abilities.has_reductions && count <= kMaxPositions) {
    return pool_rows(builder, PoolMode::ArgmaxX, values, target,
                     {{{1, kPositionShift}}, Rounding::TowardLower});
  }
  // The least of the positions, after those of lesser values are put out of reach.
  TRY(builder.expect_weights(2 * count));
  builder.weights += 2 * count;
  const View greatest = builder.allocate({input.dtype, {shape[0], 1, shape[2]}});
  TRY(reduce_extreme(builder, Max, values, greatest));
  View keys = TRY(builder.computed(Sub, greatest, values, DType::Int32));
  keys = TRY(builder.computed(Min, keys, builder.scalar(DType::Int32, 1, keys.rank())));
  keys = TRY(builder.computed(Mul, keys, builder.scalar(DType::Int32, count, keys.rank())));
  std::vector<int64_t> positions(count);
  std::ranges::iota(positions, 0);
  keys = TRY(builder.computed(
      Add, keys, builder.constant(integer_tensor({DType::Int32, {1, count, 1}}, positions))));
  return builder.write_as(target, greatest.shape, [&](const View& output) {
    return reduce_extreme(builder, Min, keys, output);
  });
}

}  // namespace tosac::ethosu::compiler
