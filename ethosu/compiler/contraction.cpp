#include "base/sizes.h"
#include "ethosu/compiler/recipes.h"

namespace tosac::ethosu::compiler {
namespace {

// The elements of a constant that `view` picks, in order and less their zero point.
std::vector<int16_t> weights_of(Bytes bytes, const View& view, int64_t zero_point) {
  std::vector<int16_t> weights;
  weights.reserve(element_count(view.shape));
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
Filter filter_of(Bytes bytes, const View& view, int64_t zero_point) {
  return {view.shape[0], view.shape[1], view.shape[2], view.shape[3],
          weights_of(bytes, view, zero_point)};
}

class Layer {
 public:
  Layer(Builder& builder, const NodeView& node, const View& input, const View& weights,
        std::vector<int64_t> biases)
      : builder_(builder),
        node_(node),
        input_{input, {node.integer(Arg::InputZp)}},
        whole_(weights),
        biases_(std::move(biases)),
        strides_(node.integers(Arg::Stride)) {}

  Result<> lower(const View& target, const Epilogue& epilogue) {
    switch (node_.op()) {
      case Op::DepthwiseConv2d: return depthwise(target, epilogue);
      case Op::Conv3d: return three_dimensional(target, epilogue);
      case Op::TransposeConv2d: return transposed(target, epilogue);
      default: return plain(target, epilogue);
    }
  }

 private:
  Result<> plain(const View& target, const Epilogue& epilogue) {
    return convolve(builder_, windowed(term(whole_), 0), target, epilogue);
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
    return convolve(builder_, std::move(each), target, epilogue);
  }

  // Each plane of the output is one convolution, whose channels are those of several planes.
  Result<> three_dimensional(const View& target, const Epilogue& epilogue) {
    const Window planes = window(0);
    const View source = input_.view;
    for (int64_t plane = 0; plane < target.shape[1]; ++plane) {
      const int64_t origin = planes.first_read(plane);
      const int64_t first = std::max<int64_t>(ceil_div(-origin, planes.dilation), 0);
      const int64_t count =
          std::min(whole_.shape[1], ceil_div(source.shape[1] - origin, planes.dilation)) - first;
      Convolution each = only_biases(source.without(1, 0));
      if (count > 0) {
        const View taps = TRY(side_by_side(whole_.sliced(1, first, count)));
        each = windowed(term(taps), 1);
        each.input.view = TRY(side_by_side(
            source.sliced(1, origin + first * planes.dilation, count, planes.dilation)));
      }
      TRY(convolve(builder_, std::move(each), target.without(1, plane), epilogue));
    }
    return {};
  }

  // From [N,D,H,W,C] to [N,H,W,D*C].
  Result<View> side_by_side(const View& view) {
    const Shape& shape = view.shape;
    const View joined = TRY(builder_.reshaped(view.permuted({{0, 2, 3, 1, 4}}),
                                              {shape[0], shape[2], shape[3], shape[1] * shape[4]}));
    return builder_.readable(joined);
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
      TRY(convolve(builder_, std::move(each), outputs, epilogue));
    }
    return {};
  }

  [[nodiscard]] Convolution term(const View& taps) const {
    const int64_t zero_point = node_.integer(Arg::WeightZp);
    const std::optional<SharedBytes>& weights = builder_.network.buffers[taps.buffer].constant;
    if (!weights) {
      return {.input = input_,
              .filter = {taps.shape[0], taps.shape[1], taps.shape[2], taps.shape[3]},
              .weights = Input{taps, {zero_point}}};
    }
    Convolution result = {input_, filter_of(weights->view(), taps, zero_point)};
    result.filter.biases = biases_;
    return result;
  }

  [[nodiscard]] Convolution only_biases(const View& input) const {
    const int64_t outputs = whole_.shape[0];
    return {Input{input.sliced(3, 0, 1), input_.prologue},
            {outputs, 1, 1, 1, std::vector<int16_t>(outputs), biases_}};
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
  View whole_;
  std::vector<int64_t> biases_;
  std::vector<int64_t> strides_;
};

// `weights` is [N,C,W], and each of its matrices is a filter of one tap.
Result<> multiply_by_constant(Builder& builder, const Input& input, const Tensor& tensor,
                              const View& weights, int64_t zero_point, const View& target,
                              const Epilogue& epilogue) {
  for (int64_t batch = 0; batch < target.shape[0]; ++batch) {
    const View taps = weights.without(0, batch).permuted({{1, 0}}).with_axis(1).with_axis(1);
    const auto image = [&](const View& view) { return view.sliced(0, batch, 1).with_axis(0); };
    TRY(convolve(
        builder,
        {Input{image(input.view), input.prologue}, filter_of(tensor.data.view(), taps, zero_point)},
        image(target), epilogue));
  }
  return {};
}

}  // namespace

Result<> lower_convolution(Builder& builder, const NodeView& node, std::span<const Input> inputs,
                           const View& target, const Epilogue& epilogue) {
  const View input = TRY(builder.readable(inputs[0].view));
  const View weights = TRY(builder.dense(inputs[1].view));
  const std::optional<Tensor> biases = builder.contents(inputs[2].view);
  if (biases && builder.contents(weights)) {
    return Layer(builder, node, input, weights, biases->integers()).lower(target, epilogue);
  }
  if (!builder.abilities.multiplies_tensors || input.dtype != DType::Int8 ||
      weights.dtype != DType::Int8) {
    return refusal(fmt::format("its {} goes into the command stream",
                               builder.contents(weights) ? Arg::Bias : Arg::Weight),
                   "make it a constant");
  }
  View sums = builder.allocate(node.result_type());
  TRY(Layer(builder, node, input, weights, {}).lower(sums, {}));
  View bias = inputs[2].view;
  while (bias.rank() < sums.rank()) bias = bias.with_axis(0);
  if (epilogue.scales.size() == 1)
    return builder.elementwise(ElementwiseMode::Add, {sums}, Input{bias}, target, epilogue);
  sums = TRY(builder.computed(ElementwiseMode::Add, sums, bias));
  return rescale(builder, {sums}, target, epilogue);
}

Result<> multiply_tensors(Builder& builder, const Input& input, const Input& weights,
                          const View& target, const Epilogue& epilogue) {
  const int64_t depth = input.view.shape[3];
  if (depth <= kMaxExtent && epilogue.scales.size() == 1) {
    Kernel kernel = {.unit = Unit::Convolution, .input2 = weights.view.with_axis(0).feature_map()};
    weights.prologue.apply_to(*kernel.input2);
    return add_windowed(builder, std::move(kernel), input, target, epilogue);
  }
  const bool is_int16 = input.view.dtype == DType::Int16;
  if (is_int16 && depth > kMaxExtent) {
    return refusal("an int16 MATMUL sums at most 65,536 products", "split it, or use int8");
  }
  std::optional<View> sum;
  for (int64_t first = 0; first < depth; first += kMaxExtent) {
    const auto piece = [&](const Input& whole) {
      return Input{
          whole.view.sliced(whole.view.rank() - 1, first, std::min(kMaxExtent, depth - first)),
          whole.prologue};
    };
    const View part = builder.allocate({is_int16 ? DType::Int48 : DType::Int32, target.shape});
    TRY(multiply_tensors(builder, piece(input), piece(weights), part, {}));
    sum = sum ? TRY(builder.computed(ElementwiseMode::Add, *sum, part)) : part;
  }
  return rescale(builder, {*sum}, target, epilogue);
}

Result<> lower_matmul(Builder& builder, const NodeView& node, const View& a, const View& b,
                      const View& target, const Epilogue& epilogue) {
  if (a.dtype != DType::Int8 && !builder.abilities.multiplies_tensors) {
    return refusal("the NPU's weights have 8 bits, so it has no int16 MATMUL",
                   "use int8, a CONV2D with int8 weights, or an Ethos-U85");
  }
  const Prologue a_prologue = {node.integer(Arg::AZp)};
  const Prologue b_prologue = {node.integer(Arg::BZp)};
  if (const std::optional<Tensor> weights = builder.contents(b);
      weights && a.dtype == DType::Int8) {
    return multiply_by_constant(builder, {a, a_prologue}, *weights, View::dense(0, weights->type),
                                b_prologue.zero_point, target, epilogue);
  }
  const View rows = TRY(builder.readable(a));
  const View columns = TRY(builder.readable(b.permuted({{0, 2, 1}})));
  if (builder.abilities.multiplies_tensors) {
    TRY(builder.expect_kernels(target.shape[0]));
    for (int64_t batch = 0; batch < target.shape[0]; ++batch) {
      const auto image = [&](const View& view) { return view.sliced(0, batch, 1).with_axis(0); };
      TRY(multiply_tensors(builder, {image(rows), a_prologue},
                           {columns.without(0, batch), b_prologue}, image(target), epilogue));
    }
    return {};
  }
  // Each column is a product and then a sum.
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
