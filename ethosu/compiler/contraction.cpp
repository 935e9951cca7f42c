#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

// The elements of a constant that `view` picks, in order and less their zero point.
std::vector<int16_t> gather(const Tensor& tensor, const View& view, int64_t zero_point) {
  std::vector<int16_t> weights;
  weights.reserve(element_count(view.shape));
  const Bytes bytes = tensor.data.view();
  for (int64_t output = 0; output < view.shape[0]; ++output) {
    for (int64_t y = 0; y < view.shape[1]; ++y) {
      for (int64_t x = 0; x < view.shape[2]; ++x) {
        int64_t at =
            view.offset + output * view.strides[0] + y * view.strides[1] + x * view.strides[2];
        for (int64_t input = 0; input < view.shape[3]; ++input, at += view.strides[3]) {
          weights.push_back(static_cast<int16_t>(static_cast<int8_t>(bytes[at]) - zero_point));
        }
      }
    }
  }
  return weights;
}

// `view` is of 8-bit weights, as outputs, rows, columns and inputs.
Filter filter_of(const Tensor& tensor, const View& view, int64_t zero_point) {
  return {view.shape[0], view.shape[1], view.shape[2], view.shape[3],
          gather(tensor, view, zero_point)};
}

class Layer {
 public:
  Layer(Builder& builder, const NodeView& node, const View& input)
      : builder_(builder),
        node_(node),
        input_{input, {node.integer(Arg::InputZp)}},
        weights_(node.constant(Arg::Weight)),
        whole_(View::dense(0, weights_.type)),
        strides_(node.integers(Arg::Stride)) {}

  Result<> plain(const View& target, const Epilogue& epilogue) {
    return convolve(builder_, {windowed(term(whole_), 0)}, target, epilogue);
  }

  Result<> depthwise(const View& target, const Epilogue& epilogue) {
    const Shape shape = whole_.shape;  // Rows, columns, channels and the multiplier.
    const int64_t outputs = shape[2] * shape[3];
    if (shape[2] > 1 && shape[3] > 1) {
      const View source = input_.view.with_axis(4);
      Shape repeated = source.shape;
      repeated[4] = shape[3];
      const View copies = builder_.allocate({source.dtype, repeated});
      TRY(tile(builder_, source, copies));
      input_.view = *copies.reshaped({repeated[0], repeated[1], repeated[2], outputs});
    }
    Convolution each = windowed(
        term(whole_.reshaped({shape[0], shape[1], outputs, 1})->permuted({{2, 0, 1, 3}})), 0);
    each.is_depthwise = input_.view.shape[3] == outputs;
    return convolve(builder_, {std::move(each)}, target, epilogue);
  }

  // Each plane of the output is a sum over planes of the input.
  Result<> three_dimensional(const View& target, const Epilogue& epilogue) {
    const Window planes = window(0);
    for (int64_t plane = 0; plane < target.shape[1]; ++plane) {
      std::vector<Convolution> terms;
      for (int64_t tap = 0; tap < whole_.shape[1]; ++tap) {
        const int64_t source = planes.reach({plane, plane + 1}).begin + tap * planes.dilation;
        if (source < 0 || source >= input_.view.shape[1]) continue;
        terms.push_back(windowed(term(whole_.without(1, tap)), 1));
        terms.back().input.view = input_.view.without(1, source);
        if (terms.size() > 1) terms.back().filter.biases.clear();
      }
      if (terms.empty()) terms.push_back(only_biases(input_.view.without(1, 0)));
      TRY(convolve(builder_, std::move(terms), target.without(1, plane), epilogue));
    }
    return {};
  }

  // The outputs that lie a stride apart are an ordinary convolution, with some of the taps in
  // reverse. So no work goes on the zeros between the inputs.
  Result<> transposed(const View& target, const Epilogue& epilogue) {
    const std::vector<int64_t> pads = node_.integers(Arg::OutPad);
    const int64_t rows = std::min(strides_[0], target.shape[1]);
    const int64_t columns = std::min(strides_[1], target.shape[2]);
    TRY(builder_.expect_kernels(rows * columns));
    for (int64_t phase = 0; phase < rows * columns; ++phase) {
      View taps = whole_;
      View outputs = target;
      std::array<Window, 2> windows;
      for (const size_t axis : {1, 2}) {
        const int64_t stride = strides_[axis - 1];
        const int64_t first = axis == 1 ? phase / columns : phase % columns;
        const int64_t source = floor_div(first - pads[2 * axis - 2], stride);
        const int64_t tap = first - pads[2 * axis - 2] - source * stride;
        const int64_t count = std::max<int64_t>(ceil_div(taps.shape[axis] - tap, stride), 0);
        taps = taps.sliced(axis, tap, count, stride).reversed(axis);
        outputs =
            outputs.sliced(axis, first, ceil_div(outputs.shape[axis] - first, stride), stride);
        windows.at(axis - 1).pad_before = count - 1 - source;
      }
      Convolution each = element_count(taps.shape) > 0 ? term(taps) : only_biases(input_.view);
      if (element_count(taps.shape) > 0)
        std::tie(each.y, each.x) = std::pair(windows[0], windows[1]);
      TRY(convolve(builder_, {std::move(each)}, outputs, epilogue));
    }
    return {};
  }

 private:
  [[nodiscard]] Convolution term(const View& taps) const {
    Convolution result = {input_, filter_of(weights_, taps, node_.integer(Arg::WeightZp))};
    result.filter.biases = node_.integers(Arg::Bias);
    return result;
  }

  [[nodiscard]] Convolution only_biases(const View& input) const {
    const int64_t outputs = whole_.shape[0];
    return {{input.sliced(3, 0, 1), input_.prologue},
            {outputs, 1, 1, 1, std::vector<int16_t>(outputs), node_.integers(Arg::Bias)}};
  }

  [[nodiscard]] Window window(size_t axis) const {
    return {.stride = strides_[axis],
            .dilation = node_.integers(Arg::Dilation)[axis],
            .pad_before = node_.integers(Arg::Pad)[2 * axis]};
  }

  [[nodiscard]] Convolution windowed(Convolution term, size_t first_axis) const {
    term.y = window(first_axis);
    term.x = window(first_axis + 1);
    return term;
  }

  Builder& builder_;
  const NodeView& node_;
  Input input_;
  Tensor weights_;
  View whole_;
  std::vector<int64_t> strides_;
};

// `weights` is [N,C,W], and each of its matrices is a filter of one tap.
Result<> multiply_by_constant(Builder& builder, const Input& input, const Tensor& tensor,
                              const View& weights, int64_t zero_point, const View& target,
                              const Epilogue& epilogue) {
  for (int64_t batch = 0; batch < target.shape[0]; ++batch) {
    const View taps = weights.without(0, batch).permuted({{1, 0}}).with_axis(1).with_axis(1);
    const auto image = [&](const View& view) { return view.sliced(0, batch, 1).with_axis(0); };
    TRY(convolve(builder,
                 {{{image(input.view), input.prologue}, filter_of(tensor, taps, zero_point)}},
                 image(target), epilogue));
  }
  return {};
}

}  // namespace

Result<> lower_convolution(Builder& builder, const NodeView& node, const View& input,
                           const View& target, const Epilogue& epilogue) {
  const View readable = TRY(builder.readable(input));
  Layer layer(builder, node, readable);
  switch (node.op()) {
    case Op::DepthwiseConv2d: return layer.depthwise(target, epilogue);
    case Op::Conv3d: return layer.three_dimensional(target, epilogue);
    case Op::TransposeConv2d: return layer.transposed(target, epilogue);
    default: return layer.plain(target, epilogue);
  }
}

Result<> lower_matmul(Builder& builder, const NodeView& node, const View& a, const View& b,
                      const View& target, const Epilogue& epilogue) {
  if (a.dtype != DType::Int8) {
    return refusal("the NPU's weights have 8 bits, so it has no int16 MATMUL",
                   "use int8, or a CONV2D with int8 weights");
  }
  const Prologue a_prologue = {node.integer(Arg::AZp)};
  const Prologue b_prologue = {node.integer(Arg::BZp)};
  if (const std::optional<Tensor> weights = builder.contents(b)) {
    return multiply_by_constant(builder, {a, a_prologue}, *weights, View::dense(0, weights->type),
                                b_prologue.zero_point, target, epilogue);
  }
  // Weights cannot come from a tensor, so each column is a product and then a sum.
  const View rows = TRY(builder.readable(a));
  const View columns = TRY(builder.readable(b.permuted({{0, 2, 1}})));
  TRY(builder.expect_kernels(2 * target.shape[2]));
  Epilogue own = epilogue;
  for (int64_t column = 0; column < target.shape[2]; ++column) {
    const View products = builder.allocate({DType::Int32, a.shape});
    TRY(builder.elementwise(ElementwiseMode::Mul, {rows, a_prologue},
                            Input{columns.sliced(1, column, 1), b_prologue}, products));
    if (epilogue.scales.size() > 1) own.scales = {epilogue.scales[column]};
    TRY(reduce_sum(builder, {products}, target.sliced(2, column, 1), own));
  }
  return {};
}

}  // namespace tosac::ethosu::compiler
