#include <algorithm>
#include <numeric>

#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kMaxDirectKernels = 400;
constexpr int kMaxShift = 47;  // Of a native RESIZE.

// Outputs along one axis, evenly spaced, that take the same weights from evenly spaced inputs. The
// edges, where TOSA clamps an index, are runs of their own.
struct Run {
  int64_t output = 0;
  int64_t input = 0;
  std::vector<int64_t> weights;  // Of that input, and perhaps the next.
  int64_t count = 1;
};

struct Axis {
  size_t position = 0;
  int64_t output_step = 1;
  int64_t input_step = 1;
  int64_t factor = 1;  // Taken out of every weight.
  std::vector<Run> runs;

  [[nodiscard]] int64_t largest_weight() const {
    int64_t largest = 0;
    for (const Run& run : runs) largest = std::max(largest, std::ranges::max(run.weights));
    return largest;
  }
  [[nodiscard]] View outputs(const View& view, const Run& run) const {
    return view.sliced(position, run.output, run.count, output_step);
  }
  [[nodiscard]] Window window(const Run& run) const {
    return {.stride = input_step, .pad_before = -run.input};
  }
};

Axis axis_of(const NodeView& node, size_t position) {
  const std::vector<int64_t> scale = node.integers(Arg::Scale);
  const int64_t numerator = scale[2 * position - 2];
  const int64_t denominator = scale[2 * position - 1];
  const int64_t offset = node.integers(Arg::Offset)[position - 1];
  const int64_t last = node.input_type().shape[position] - 1;
  const int64_t outputs = node.result_type().shape[position];
  const bool is_nearest = node.choice<ResizeMode>(Arg::Mode) == ResizeMode::Nearest;
  const int64_t common = std::gcd(numerator, denominator);
  Axis axis = {position, numerator / common, denominator / common};
  for (int64_t phase = 0; phase < std::min(axis.output_step, outputs); ++phase) {
    for (int64_t output = phase; output < outputs; output += axis.output_step) {
      const int64_t index = floor_div(output * denominator + offset, numerator);
      const int64_t fraction = output * denominator + offset - index * numerator;
      const int64_t low = std::clamp<int64_t>(index, 0, last);
      const int64_t high = std::clamp<int64_t>(index + 1, 0, last);
      Run run = {output, low, {numerator - fraction, fraction}};
      if (low == high || fraction == 0) run.weights = {numerator};
      if (is_nearest) run = {output, 2 * fraction >= numerator ? high : low, {1}};
      if (Run* previous = output == phase ? nullptr : &axis.runs.back();
          previous != nullptr && previous->weights == run.weights &&
          previous->input + previous->count * axis.input_step == run.input) {
        ++previous->count;
      } else {
        axis.runs.push_back(std::move(run));
      }
    }
  }
  return axis;
}

void factor_out(Axis& axis) {
  axis.factor = 0;
  for (const Run& run : axis.runs) {
    for (const int64_t weight : run.weights) axis.factor = std::gcd(axis.factor, weight);
  }
  for (Run& run : axis.runs) {
    for (int64_t& weight : run.weights) weight /= axis.factor;
  }
}

Axis unchanged(size_t position, int64_t size) {
  return {.position = position, .runs = {{0, 0, {1}, size}}};
}

Result<> apply(Builder& builder, const Axis& y, const Axis& x, const View& input,
               const View& target, const Epilogue& epilogue, bool is_nearest) {
  TRY(builder.expect_kernels(std::ssize(y.runs) * std::ssize(x.runs)));
  for (const Run& row : y.runs) {
    for (const Run& column : x.runs) {
      const View outputs = x.outputs(y.outputs(target, row), column);
      if (is_nearest) {
        TRY(builder.copy({input.sliced(1, row.input, row.count, y.input_step)
                              .sliced(2, column.input, column.count, x.input_step)},
                         outputs));
        continue;
      }
      Filter filter = {input.shape[3], std::ssize(row.weights), std::ssize(column.weights)};
      TRY(builder.expect_weights(filter.index(filter.outputs, 0, 0, 0)));
      for (int64_t i = 0; i < filter.index(filter.outputs, 0, 0, 0); ++i) {
        filter.weights.push_back(static_cast<int16_t>(
            row.weights[i / filter.width % filter.height] * column.weights[i % filter.width]));
      }
      TRY(convolve(builder, {{input}, std::move(filter), true, y.window(row), x.window(column)},
                   outputs, epilogue));
    }
  }
  return {};
}

// Whether each input gives two outputs, and nothing else happens.
bool doubles(const Axis& axis, int64_t inputs) {
  const auto is_whole = [&](const Run& run) { return run.input == 0 && run.count == inputs; };
  return axis.output_step == 2 && axis.input_step == 1 && axis.runs.size() == 2 &&
         std::ranges::all_of(axis.runs, is_whole);
}

// The hardware can follow it with a shift, but not with a multiplier.
Result<> resize_natively(Builder& builder, const NodeView& node, const View& input,
                         const View& target, const Epilogue& epilogue) {
  const std::optional<Epilogue> shift = epilogue.as_shift();
  if (!shift || shift->scales[0].shift > kMaxShift) {
    const View sums = builder.allocate(node.result_type());
    TRY(resize_natively(builder, node, input, sums, {}));
    return rescale(builder, {sums}, target, epilogue);
  }
  const std::vector<int64_t> scale = node.integers(Arg::Scale);
  const std::vector<int64_t> offset = node.integers(Arg::Offset);
  const auto window = [&](size_t axis) {
    return Window{.taps = 2,
                  .stride = scale[2 * axis + 1],
                  .pad_before = -offset[axis],
                  .upscale = scale[2 * axis]};
  };
  const bool is_nearest = node.choice<ResizeMode>(Arg::Mode) == ResizeMode::Nearest;
  return add_windowed(builder,
                      {.unit = Unit::Resize,
                       .resize = is_nearest ? u85::ResizeMode::Nearest : u85::ResizeMode::Bilinear,
                       .y = window(0),
                       .x = window(1)},
                      {input}, target, *shift);
}

}  // namespace

Result<> lower_resize(Builder& builder, const NodeView& node, const View& input, const View& target,
                      const Epilogue& epilogue) {
  const View source = TRY(builder.readable(input));
  if (builder.abilities.resizes) return resize_natively(builder, node, source, target, epilogue);
  const bool is_nearest = node.choice<ResizeMode>(Arg::Mode) == ResizeMode::Nearest;
  Axis y = axis_of(node, 1);
  Axis x = axis_of(node, 2);
  if (is_nearest && doubles(y, input.shape[1]) && doubles(x, input.shape[2])) {
    return add_windowed(builder, {.y = {.upscale = 2}, .x = {.upscale = 2}}, {source}, target, {});
  }
  const bool is_int16 = input.dtype == DType::Int16;
  const bool has_few_runs = std::ssize(y.runs) * std::ssize(x.runs) <= kMaxDirectKernels;
  const bool weights_fit = y.largest_weight() * x.largest_weight() <= kMaxWeight;
  if (weights_fit && (has_few_runs || (is_int16 && !is_nearest))) {
    return apply(builder, y, x, source, target, epilogue, is_nearest);
  }

  // One axis and then the other, which takes fewer kernels and smaller weights.
  const Shape between = {input.shape[0], target.shape[1], input.shape[2], input.shape[3]};
  const Axis same_rows = unchanged(1, between[1]);
  const Axis same_columns = unchanged(2, between[2]);
  if (is_nearest) {
    const View taller = builder.allocate({input.dtype, between});
    TRY(apply(builder, y, same_columns, source, taller, {}, true));
    return apply(builder, same_rows, x, taller, target, {}, true);
  }
  if (is_int16) {
    return refusal("an int16 bilinear RESIZE needs numerators whose product is at most 255",
                   "resize in several steps, or use int8");
  }
  factor_out(y);
  factor_out(x);
  // So the first sums fit 16 bits too, as two weights add up to no more than the numerator.
  const std::vector<int64_t> scale = node.integers(Arg::Scale);
  if (std::max(scale[0] / y.factor, scale[2] / x.factor) > kMaxWeight) {
    return refusal("a bilinear RESIZE needs numerators of at most 255, in their lowest terms",
                   "resize by a whole factor, without aligned corners");
  }
  const View taller = builder.allocate({DType::Int16, between});
  TRY(apply(builder, y, same_columns, source, taller, {}, false));
  View sums = builder.allocate({DType::Int32, target.shape});
  TRY(apply(builder, same_rows, x, taller, sums, {}, false));
  if (y.factor * x.factor > 1) {
    const View factor = builder.scalar(DType::Int32, y.factor * x.factor, sums.rank());
    sums = TRY(builder.computed(ElementwiseMode::Mul, sums, factor));
  }
  return rescale(builder, {sums}, target, epilogue);
}

}  // namespace tosac::ethosu::compiler
