#include <algorithm>
#include <bit>

#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kMaxPoolTaps = 256;   // Along each axis.
constexpr int64_t kMaxDividedTaps = 8;  // Likewise, of an average that divides by itself.

// Outputs along one axis whose windows hold equally many real elements.
struct Run {
  Range outputs;
  Range inputs;
  Window window;  // With no padding.
};

std::vector<Run> runs_of(const Window& window, int64_t inputs, int64_t outputs) {
  std::vector<Run> runs;
  bool was_whole = false;
  for (int64_t output = 0; output < outputs; ++output) {
    const Range reach = window.reach({output, output + 1});
    const Range real = {std::max<int64_t>(reach.begin, 0), std::min(reach.end, inputs)};
    if (was_whole && real == reach) {
      runs.back().outputs.end = output + 1;
      runs.back().inputs.end = real.end;
    } else {
      runs.push_back({{output, output + 1}, real, {real.size(), window.stride}});
    }
    was_whole = real == reach;
  }
  return runs;
}

// TOSA's reciprocal_scale(). A U55's own division, for padded windows, is not known to match.
Scale reciprocal(int64_t count) {
  const int bits = std::bit_width(static_cast<uint64_t>(count - 1));
  return {static_cast<uint32_t>((((int64_t{1} << 30) + 1) << bits) / count), 30 + bits};
}

// The greatest of windows that each fit the hardware's.
Result<> max_in_pieces(Builder& builder, const Kernel& whole, const View& input, const View& target,
                       const Epilogue& epilogue) {
  std::optional<View> best;
  for (int64_t y = 0; y < whole.y.taps; y += kMaxPoolTaps) {
    for (int64_t x = 0; x < whole.x.taps; x += kMaxPoolTaps) {
      Kernel kernel = whole;
      kernel.y.taps = std::min(kMaxPoolTaps, whole.y.taps - y);
      kernel.x.taps = std::min(kMaxPoolTaps, whole.x.taps - x);
      const View part = builder.allocate({input.dtype, target.shape});
      const View rest = input.sliced(1, y, input.shape[1] - y).sliced(2, x, input.shape[2] - x);
      TRY(add_windowed(builder, kernel, {rest}, part, {}));
      best = best ? TRY(builder.computed(ElementwiseMode::Max, *best, part)) : part;
    }
  }
  return builder.copy({*best}, target, epilogue);
}

Result<> pool_unpadded(Builder& builder, Kernel kernel, const Input& input, const View& target,
                       Epilogue epilogue) {
  if (kernel.pool == PoolMode::Average) {
    kernel.pool = builder.summing_pool(input.view.dtype);
    epilogue.scales = {reciprocal(kernel.y.taps * kernel.x.taps)};
  }
  if (std::max(kernel.y.taps, kernel.x.taps) <= kMaxPoolTaps) {
    return add_windowed(builder, kernel, input, target, epilogue);
  }
  if (kernel.pool == PoolMode::Max)
    return max_in_pieces(builder, kernel, input.view, target, epilogue);
  Convolution sum = {
      input, {target.shape[3], kernel.y.taps, kernel.x.taps}, true, kernel.y, kernel.x};
  TRY(fill_filter(builder, sum.filter, 1));
  if (input.view.dtype == DType::Int8) return convolve(builder, std::move(sum), target, epilogue);
  if (kernel.y.taps * kernel.x.taps > UINT16_MAX) {
    return refusal(
        "an int16 average over more than 256 rows or columns has at most 65,535 elements",
        "pool twice, or use int8");
  }
  // A sum of more than 32 bits takes a multiplier of only 16, which the reciprocal is not.
  const View sums = builder.allocate({DType::Int32, target.shape});
  TRY(convolve(builder, std::move(sum), sums, {}));
  return rescale(builder, {sums}, target, epilogue);
}

}  // namespace

Result<> fill_filter(const Builder& builder, Filter& filter, int64_t weight) {
  const int64_t count = filter.index(filter.outputs, 0, 0, 0);
  TRY(builder.expect_weights(count));
  filter.weights.assign(count, static_cast<int16_t>(weight));
  return {};
}

Result<> lower_pool(Builder& builder, const NodeView& node, const View& input, const View& target,
                    const Activation& activation) {
  const bool is_max = node.op() == Op::MaxPool2d;
  Input source = {TRY(builder.readable(input))};
  Epilogue epilogue = {.activation = activation};
  if (!is_max) {
    source.prologue.zero_point = node.integer(Arg::InputZp);
    epilogue.zero_point = node.integer(Arg::OutputZp);
  }
  const std::vector<int64_t> taps = node.integers(Arg::Kernel);
  const std::vector<int64_t> strides = node.integers(Arg::Stride);
  const std::vector<int64_t> pads = node.integers(Arg::Pad);
  Kernel kernel = {.pool = is_max ? PoolMode::Max : PoolMode::Average,
                   .y = {taps[0], strides[0], 1, pads[0]},
                   .x = {taps[1], strides[1], 1, pads[2]}};
  if (is_max ? std::ranges::max(pads) <= kMaxPad && std::ranges::max(taps) <= kMaxPoolTaps
             : builder.abilities.has_sum_pool && std::ranges::max(taps) <= kMaxDividedTaps) {
    return add_windowed(builder, kernel, source, target, epilogue);
  }
  const std::vector<Run> rows = runs_of(kernel.y, input.shape[1], target.shape[1]);
  const std::vector<Run> columns = runs_of(kernel.x, input.shape[2], target.shape[2]);
  TRY(builder.expect_kernels(std::ssize(rows) * std::ssize(columns)));
  const auto part = [](const View& view, Range y, Range x) {
    return view.sliced(1, y.begin, y.size()).sliced(2, x.begin, x.size());
  };
  for (const Run& y : rows) {
    for (const Run& x : columns) {
      kernel.y = y.window;
      kernel.x = x.window;
      TRY(pool_unpadded(builder, kernel, {part(source.view, y.inputs, x.inputs), source.prologue},
                        part(target, y.outputs, x.outputs), epilogue));
    }
  }
  return {};
}

}  // namespace tosac::ethosu::compiler
