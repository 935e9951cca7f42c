#include <algorithm>

#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kMaxStride = 3;
constexpr int64_t kMaxDilation = 2;
constexpr int64_t kMaxSpanHeight = 64;
constexpr int64_t kMaxSpanArea = 4096;
constexpr int64_t kMaxWeightSum = int64_t{127} * 65536;

struct Cut {
  Range y;
  Range x;
  Range inputs;
};

Convolution piece_of(const Convolution& whole, const Cut& cut) {
  const Filter& from = whole.filter;
  Convolution piece = {whole.input,
                       {from.outputs, cut.y.size(), cut.x.size(), cut.inputs.size()},
                       whole.is_depthwise,
                       whole.y,
                       whole.x};
  if (cut.y.begin + cut.x.begin + cut.inputs.begin == 0) piece.filter.biases = from.biases;
  for (int64_t output = 0; output < from.outputs; ++output) {
    for (int64_t y = cut.y.begin; y < cut.y.end; ++y) {
      for (int64_t x = cut.x.begin; x < cut.x.end; ++x) {
        piece.filter.weights.append_range(
            std::span(from.weights)
                .subspan(from.index(output, y, x, cut.inputs.begin), cut.inputs.size()));
      }
    }
  }
  piece.y.pad_before -= cut.y.begin * whole.y.dilation;
  piece.x.pad_before -= cut.x.begin * whole.x.dilation;
  if (!whole.is_depthwise) {
    piece.input.view = whole.input.view.sliced(3, cut.inputs.begin, cut.inputs.size());
  }
  return piece;
}

int64_t largest_weight_sum(const Filter& filter) {
  int64_t largest = 0;
  const int64_t count = filter.index(1, 0, 0, 0);
  for (int64_t output = 0; output < filter.outputs; ++output) {
    int64_t sum = 0;
    for (const int16_t weight : std::span(filter.weights).subspan(output * count, count)) {
      sum += std::abs(weight);
    }
    largest = std::max(largest, sum);
  }
  return largest;
}

int64_t largest_int16_sum(const Filter& filter) {
  int64_t largest_bias = 0;
  for (const int64_t bias : filter.biases) largest_bias = std::max(largest_bias, std::abs(bias));
  return largest_bias + largest_weight_sum(filter) * -INT16_MIN;
}

// Terms that each fit the hardware's window and accumulator.
void split_into(std::vector<Convolution>& pieces, Convolution whole) {
  const Filter& filter = whole.filter;
  const auto taps_within = [](int64_t span, int64_t taps, const Window& window) {
    return std::min(taps, (span - 1) / window.dilation + 1);
  };
  const int64_t rows = taps_within(kMaxSpanHeight, filter.height, whole.y);
  const int64_t columns =
      taps_within(kMaxSpanArea / ((rows - 1) * whole.y.dilation + 1), filter.width, whole.x);
  int64_t inputs = std::min(filter.inputs, kMaxExtent);
  if (filter.index(1, 0, 0, 0) * UINT8_MAX > kMaxWeightSum &&
      largest_weight_sum(filter) > kMaxWeightSum) {
    inputs = std::min(inputs, kMaxWeightSum / (UINT8_MAX * rows * columns));
  }
  if (rows == filter.height && columns == filter.width && inputs == filter.inputs) {
    pieces.push_back(std::move(whole));
    return;
  }
  const auto part = [](int64_t begin, int64_t most, int64_t size) {
    return Range{begin, std::min(begin + most, size)};
  };
  for (int64_t y = 0; y < filter.height; y += rows) {
    for (int64_t x = 0; x < filter.width; x += columns) {
      for (int64_t input = 0; input < filter.inputs; input += inputs) {
        pieces.push_back(
            piece_of(whole, {part(y, rows, filter.height), part(x, columns, filter.width),
                             part(input, inputs, filter.inputs)}));
      }
    }
  }
}

// Puts zeros between the taps, for as much of the dilation as the hardware lacks.
Result<> spread_taps(Builder& builder, Convolution& term) {
  const auto gap_of = [](Window& window, int64_t taps) {
    const int64_t wanted = taps == 1 ? 1 : window.dilation;
    window.dilation = wanted % kMaxDilation == 0 ? kMaxDilation : 1;
    window.taps = (taps - 1) * (wanted / window.dilation) + 1;
    return wanted / window.dilation;
  };
  Filter& filter = term.filter;
  const int64_t y_gap = gap_of(term.y, filter.height);
  const int64_t x_gap = gap_of(term.x, filter.width);
  const int64_t count = filter.outputs * term.y.taps * term.x.taps * filter.inputs;
  TRY(builder.expect_weights(count));
  builder.weights += count;
  if (y_gap == 1 && x_gap == 1) return {};
  Filter spread = {filter.outputs, term.y.taps, term.x.taps, filter.inputs, {}, filter.biases};
  spread.weights.resize(spread.index(filter.outputs, 0, 0, 0));
  for (int64_t output = 0; output < filter.outputs; ++output) {
    for (int64_t y = 0; y < filter.height; ++y) {
      for (int64_t x = 0; x < filter.width; ++x) {
        std::copy_n(&filter.weights[filter.index(output, y, x, 0)], filter.inputs,
                    &spread.weights[spread.index(output, y * y_gap, x * x_gap, 0)]);
      }
    }
  }
  filter = std::move(spread);
  return {};
}

// Leaves only the input that is read, and padding that the hardware can supply: any other is
// written out.
Result<> settle_padding(Builder& builder, Convolution& term, const Shape& output,
                        int64_t most_padding) {
  View inside = term.input.view;
  Shape padded = inside.shape;
  bool fits = true;
  for (const size_t axis : {1, 2}) {
    Window& window = axis == 1 ? term.y : term.x;
    const Range reach = window.reach({0, output[axis]});
    const int64_t begin = std::clamp<int64_t>(reach.begin, 0, inside.shape[axis]);
    const int64_t end = std::clamp(reach.end, begin, inside.shape[axis]);
    inside = inside.sliced(axis, begin, end - begin);
    padded[axis] = reach.size();
    window.pad_before = std::clamp<int64_t>(-reach.begin, 0, reach.size());
    window.pad_after = reach.size() - window.pad_before - (end - begin);
    fits &= end > begin && std::max(window.pad_before, window.pad_after) <=
                               std::min(window.span() - 1, most_padding);
  }
  if (fits) {
    term.input.view = inside;
    return {};
  }
  term.input.view = builder.allocate({inside.dtype, padded});
  TRY(fill_around(builder, term.input.view, {0, term.y.pad_before, term.x.pad_before, 0},
                  inside.shape, term.input.prologue.zero_point));
  const View middle = term.input.view.sliced(1, term.y.pad_before, inside.shape[1])
                          .sliced(2, term.x.pad_before, inside.shape[2]);
  if (element_count(inside.shape) > 0) TRY(builder.copy({inside}, middle));
  term.y.pad_before = term.y.pad_after = term.x.pad_before = term.x.pad_after = 0;
  return {};
}

// Steps that the hardware cannot take become strides in memory, where they can.
void fold_strides(Convolution& term, const Shape& output) {
  View& view = term.input.view;
  Filter& filter = term.filter;
  const bool is_unpadded = term.x.pad_before == 0 && term.x.pad_after == 0;
  if (term.x.stride > kMaxStride && !term.is_depthwise && is_unpadded && term.x.dilation == 1 &&
      view.strides[2] == view.shape[3] && filter.width * filter.inputs <= kMaxExtent) {
    filter.inputs *= std::exchange(filter.width, 1);
    term.x.taps = 1;
    view.shape[3] = filter.inputs;
    view.strides[3] = 1;
  }
  for (const size_t axis : {1, 2}) {
    Window& window = axis == 1 ? term.y : term.x;
    if (window.taps > 1 ||
        (window.stride <= kMaxStride && view.shape[axis] > output[axis] && output[axis] > 1))
      continue;
    view = view.sliced(axis, 0, output[axis], std::exchange(window.stride, 1));
  }
}

// With a window of one element, the batch can join the rows, and a column can become a row.
void fold_batch(Convolution& term, View& target) {
  const View& input = term.input.view;
  if (term.y.taps * term.x.taps * term.y.stride * term.x.stride > 1) return;
  const int64_t rows = target.shape[0] * target.shape[1];
  const bool is_column = target.shape[2] == 1;
  const auto folded = [&](const View& view) {
    return view.reshaped(
        {1, is_column ? 1 : rows, is_column ? rows : view.shape[2], view.shape[3]});
  };
  if (!folded(input) || !folded(target)) return;
  term.input.view = *folded(input);
  target = *folded(target);
}

Result<> add_term(Builder& builder, Convolution term, View target, const Epilogue& epilogue) {
  TRY(spread_taps(builder, term));
  TRY(settle_padding(builder, term, target.shape, kMaxPad));
  fold_strides(term, target.shape);
  fold_batch(term, target);

  Filter& filter = term.filter;
  filter.biases.resize(filter.outputs, filter.biases.empty() ? 0 : filter.biases[0]);
  filter.scales = epilogue.scales;
  filter.scales.resize(filter.outputs, epilogue.scales[0]);
  const int bits = builder.abilities.sum_bits;
  if (term.input.view.dtype == DType::Int16 && largest_int16_sum(filter) >> (bits - 1) != 0) {
    return refusal(fmt::format("its sums could pass the accumulator's {} bits", bits),
                   "use a smaller bias, or int8");
  }
  Kernel kernel = {.unit = term.is_depthwise ? Unit::Depthwise : Unit::Convolution,
                   .y = term.y,
                   .x = term.x,
                   .filter = std::make_shared<Filter>(std::move(filter))};
  return add_windowed(builder, std::move(kernel), term.input, target, epilogue);
}

// The input that each tap of each output reads, as [N,H,W,rows,columns,C].
Result<View> patches_of(Builder& builder, Convolution term, const Shape& output) {
  term.y.taps = term.filter.height;
  term.x.taps = term.filter.width;
  TRY(settle_padding(builder, term, output, 0));
  const View& input = term.input.view;
  View patches = input.sliced(1, 0, output[1], term.y.stride)
                     .sliced(2, 0, output[2], term.x.stride)
                     .with_axis(3, term.x.taps)
                     .with_axis(3, term.y.taps);
  patches.strides[3] = input.strides[1] * term.y.dilation;
  patches.strides[4] = input.strides[2] * term.x.dilation;
  return patches;
}

// Weights that are not constant make it a MATMUL, or if it is depthwise a sum of products.
Result<> convolve_with_tensor(Builder& builder, const Convolution& term, const View& target,
                              const Epilogue& epilogue) {
  const Filter& filter = term.filter;
  const int64_t pixels = element_count(target.shape) / filter.outputs;
  const int64_t depth = filter.index(1, 0, 0, 0);
  // A constant input's patches are made here.
  TRY(builder.expect_weights(saturating_product(pixels, depth)));
  const View patches = TRY(patches_of(builder, term, target.shape));
  const auto& [weights, weight_prologue] = *term.weights;
  if (!term.is_depthwise) {
    const View rows = TRY(builder.dense(patches));
    const View columns = TRY(builder.dense(weights));
    return builder.write_as(target, {1, 1, pixels, filter.outputs}, [&](const View& output) {
      return multiply_tensors(builder, {*rows.reshaped({1, 1, pixels, depth}), term.input.prologue},
                              {*columns.reshaped({filter.outputs, depth}), weight_prologue}, output,
                              epilogue);
    });
  }
  TRY(builder.expect_kernels(2 * depth));
  std::optional<View> sum;
  for (int64_t tap = 0; tap < depth; ++tap) {
    const auto [y, x] = std::pair(tap / filter.width, tap % filter.width);
    const View factors = *weights.without(1, y).without(1, x).reshaped({1, 1, 1, filter.outputs});
    const View part = builder.allocate({DType::Int32, target.shape});
    TRY(builder.elementwise(ElementwiseMode::Mul,
                            {patches.without(3, y).without(3, x), term.input.prologue},
                            Input{factors, weight_prologue}, part));
    sum = sum ? TRY(builder.computed(ElementwiseMode::Add, *sum, part)) : part;
  }
  return rescale(builder, {*sum}, target, epilogue);
}

Result<> add_strided(Builder& builder, const Kernel& kernel) {
  if (kernel.unit == Unit::Resize) return builder.add(kernel);
  const Extent extent = kernel.output.extent;
  const int64_t rows = kernel.y.stride > kMaxStride ? 1 : extent.height;
  const int64_t columns = kernel.x.stride > kMaxStride ? 1 : extent.width;
  TRY(builder.expect_kernels(extent.height / rows * (extent.width / columns)));
  for (int64_t y = 0; y < extent.height; y += rows) {
    const Kernel strip = crop_rows(kernel, {y, y + rows});
    for (int64_t x = 0; x < extent.width; x += columns) {
      TRY(builder.add(crop_columns(strip, {x, x + columns})));
    }
  }
  return {};
}

}  // namespace

Result<> add_windowed(Builder& builder, Kernel kernel, const Input& input, const View& target,
                      const Epilogue& epilogue) {
  TRY(builder.expect_kernels(target.shape[0]));
  for (int64_t batch = 0; batch < target.shape[0]; ++batch) {
    kernel.input = input.view.without(0, batch).feature_map();
    input.prologue.apply_to(kernel.input);
    kernel.output = target.without(0, batch).feature_map();
    epilogue.apply_to(kernel);
    TRY(add_strided(builder, kernel));
  }
  return {};
}

Result<> convolve(Builder& builder, Convolution whole, const View& target,
                  const Epilogue& epilogue) {
  whole.input.view = TRY(builder.readable(whole.input.view));
  if (whole.weights) return convolve_with_tensor(builder, whole, target, epilogue);
  std::vector<Convolution> pieces;
  split_into(pieces, std::move(whole));
  if (pieces.size() == 1) return add_term(builder, std::move(pieces[0]), target, epilogue);
  const auto add_largest = [](int64_t sum, const Convolution& piece) {
    return std::min(sum + largest_int16_sum(piece.filter), int64_t{UINT32_MAX});
  };
  if (pieces[0].input.view.dtype == DType::Int16 &&
      std::ranges::fold_left(pieces, 0, add_largest) > INT32_MAX) {
    return refusal(
        "an int16 filter whose sums could pass 32 bits must fit one window of 64 rows and "
        "4,096 taps",
        "use a smaller kernel or dilation, or int8");
  }
  std::optional<View> sum;
  for (Convolution& piece : pieces) {
    const View part = builder.allocate({DType::Int32, target.shape});
    TRY(add_term(builder, std::move(piece), part, {}));
    sum = sum ? TRY(builder.computed(ElementwiseMode::Add, *sum, part)) : part;
  }
  return rescale(builder, {*sum}, target, epilogue);
}

}  // namespace tosac::ethosu::compiler
