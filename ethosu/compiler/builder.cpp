#include "ethosu/compiler/builder.h"

#include <algorithm>

#include "base/text.h"

namespace tosac::ethosu::compiler {
namespace {

// About as many as the hardware's 16 MiB of commands can start.
constexpr int64_t kMaxKernels = 200'000;
// A small model can ask for any number, as a dilation or a sum makes its own.
constexpr int64_t kMaxWeights = 1 << 28;

Extent extent_of(const Shape& shape) {
  const int64_t depth = shape.empty() ? 1 : shape.back();
  const int64_t width = shape.size() < 2 ? 1 : shape[shape.size() - 2];
  return {element_count(shape) / (width * depth), width, depth};
}

void apply(const Prologue& prologue, FeatureMap& map) {
  map.zero_point = prologue.zero_point;
  map.is_unsigned = prologue.is_unsigned;
}

void move_to(FeatureMap& map, const FeatureMap& place) {
  const FeatureMap before = std::exchange(map, place);
  map.zero_point = before.zero_point;
  map.is_unsigned = before.is_unsigned;
}

// The NPU moves 32-bit elements as pairs of 16-bit ones.
void split_words(View& source, View& target) {
  Shape joined = target.shape;
  const bool joins = !joined.empty() && source.is_readable() && target.is_readable();
  if (joins) joined.back() *= 2;
  for (View* view : {&source, &target}) {
    *view = view->split_into(DType::Int16);
  }
  if (joins && source.reshaped(joined) && target.reshaped(joined)) {
    source = *source.reshaped(joined);
    target = *target.reshaped(joined);
  }
}

}  // namespace

void Epilogue::apply_to(Kernel& kernel) const {
  if (!kernel.filter) {
    CHECK(scales.size() == 1);
    kernel.scale = scales[0];
  }
  kernel.rounding = rounding;
  kernel.output.zero_point = zero_point;
  kernel.output.is_unsigned = is_unsigned;
  kernel.activation = activation;
}

std::optional<OperandScaling> operand_scaling(DType dtype, const Prologue& a, const Prologue& b) {
  if (a.scale == b.scale && a.scale.shift == 0 && a.scale.multiplier <= INT16_MAX) {
    return OperandScaling::Both16;
  }
  // The operand that is not scaled by 32 bits is always shifted by so much.
  const Scale fixed = {1U << (dtype == DType::Int8 ? 19 : 14), 0};
  const auto is_smaller = [&](Scale scale) {
    return scale == fixed || uint64_t{scale.multiplier} >> scale.shift < fixed.multiplier;
  };
  if (b.scale == fixed && is_smaller(a.scale)) return OperandScaling::First32;
  if (a.scale == fixed && is_smaller(b.scale)) return OperandScaling::Second32;
  return std::nullopt;
}

Failure refusal(std::string_view limit, std::string_view remedy) {
  return Failure({Code::Unsupported, {}, std::string(limit), {std::string(remedy)}});
}

View Builder::allocate(const TensorType& type) {
  network.buffers.push_back({origin, extent_of(type.shape), size_bytes(type.dtype)});
  return View::dense(network.buffers.size() - 1, type);
}

View Builder::constant(const Tensor& tensor) {
  const auto [entry, is_new] =
      constants_.try_emplace({tensor.type, text_of(tensor.data.view())}, network.buffers.size());
  if (is_new) {
    allocate(tensor.type);
    network.buffers.back().constant = tensor.data;
  }
  return View::dense(entry->second, tensor.type);
}

View Builder::scalar(DType dtype, int64_t value, size_t rank) {
  return constant(integer_tensor({dtype, Shape(rank, 1)}, {value}));
}

std::optional<Tensor> Builder::contents(const View& view) const {
  const std::optional<SharedBytes>& data = network.buffers[view.buffer].constant;
  if (!data || !view.is_dense()) return std::nullopt;
  return Tensor{view.type(),
                data->slice(view.offset * size_bytes(view.dtype), view.type().size_bytes())};
}

Result<View> Builder::dense_copy(const View& view) {
  View copied = allocate(view.type());
  network.buffers.back().name = "a rearranged input of " + origin;
  TRY(copy({view}, copied));
  return copied;
}

Result<View> Builder::readable(const View& view) {
  return view.is_readable() ? view : dense_copy(view);
}

Result<View> Builder::reshaped(const View& view, const Shape& shape) {
  if (std::optional<View> same = view.reshaped(shape)) return *std::move(same);
  return *TRY(dense_copy(view)).reshaped(shape);
}

Result<> Builder::expect_kernels(int64_t count) const {
  if (count <= kMaxKernels - std::ssize(network.kernels)) return {};
  return refusal(fmt::format("it would take the stream past {} operations", kMaxKernels),
                 "use smaller strides, batches or tensors");
}

Result<> Builder::expect_weights(int64_t count) const {
  if (count <= kMaxWeights - weights) return {};
  return refusal(fmt::format("it would take the stream past {} weights", kMaxWeights),
                 "use smaller windows, dilations or tensors");
}

Result<> Builder::add(Kernel kernel) {
  const Extent extent = kernel.output.extent;
  const auto split = [&](int64_t size, int64_t most, auto crop) -> Result<> {
    for (int64_t begin = 0; begin < size; begin += most) {
      TRY(add(crop(kernel, Range{begin, std::min(begin + most, size)})));
    }
    return {};
  };
  // The input's extent has to fit too.
  const auto most = [](const Window& window) {
    return (kMaxExtent - window.span()) / window.stride + 1;
  };
  if (extent.height > most(kernel.y)) return split(extent.height, most(kernel.y), crop_rows);
  if (extent.width > most(kernel.x)) return split(extent.width, most(kernel.x), crop_columns);
  if (extent.depth > kMaxExtent) return split(extent.depth, kMaxExtent, crop_channels);
  TRY(expect_kernels(1));
  // The hardware works out the input's extent from the rest, so the padding must be exact.
  kernel = crop_columns(crop_rows(std::move(kernel), {0, extent.height}), {0, extent.width});
  if (extent.height == 1) kernel.y.stride = 1;
  if (extent.width == 1) kernel.x.stride = 1;
  network.kernels.push_back(std::move(kernel));
  return {};
}

Result<> Builder::add_volumes(const Kernel& pattern, std::span<const View> views) {
  Result<> status = expect_kernels(count_volumes(views));
  if (!status) return status;
  for_each_volume(views, [&](std::span<const FeatureMap> maps) {
    Kernel kernel = pattern;
    move_to(kernel.output, maps[0]);
    move_to(kernel.input, maps[1]);
    if (maps.size() > 2) move_to(*kernel.input2, maps[2]);
    if (status) status = add(std::move(kernel));
  });
  return status;
}

Result<> Builder::copy(const Input& source, const View& target, const Epilogue& epilogue) {
  View from = source.view;
  View to = target;
  if (size_bytes(to.dtype) == 4) split_words(from, to);
  // Only an output can run backwards.
  for (size_t axis = 0; axis < from.rank(); ++axis) {
    if (from.strides[axis] >= 0) continue;
    from = from.reversed(axis);
    to = to.reversed(axis);
  }
  Kernel kernel;
  apply(source.prologue, kernel.input);
  epilogue.apply_to(kernel);
  return add_volumes(kernel, {{to, from}});
}

// The source's rows and columns overlap, so it needs only a few elements.
Result<> Builder::fill(const View& target, int64_t value) {
  if (element_count(target.shape) == 0) return {};
  if (size_bytes(target.dtype) == 4 && value != 0 && value != -1) {
    const View halves = target.split_into(DType::Int16);
    TRY(fill(halves.without(target.rank(), 0), static_cast<int16_t>(value)));
    return fill(halves.without(target.rank(), 1), value >> 16);
  }
  const View to = size_bytes(target.dtype) == 4 ? target.split_into(DType::Int16) : target;
  Result<> status = expect_kernels(count_volumes({&to, 1}));
  if (!status) return status;
  const size_t first = network.kernels.size();
  std::optional<View> source;
  for_each_volume({&to, 1}, [&](std::span<const FeatureMap> maps) {
    if (!source) {
      const auto [height, width, depth] = maps[0].extent;
      const int64_t count =
          std::min(height, kMaxExtent) + std::min(width, kMaxExtent) + std::min(depth, kMaxExtent);
      source = constant(integer_tensor({to.dtype, {count}}, Shape(count, value)));
      source->shape = {height, width, depth};
      source->strides = {1, 1, 1};
    }
    if (status) status = add({.input = source->feature_map(), .output = maps[0]});
  });
  // The parts of a split volume share those elements too.
  for (Kernel& kernel : std::span(network.kernels).subspan(first)) kernel.input.offset_bytes = 0;
  return status;
}

Result<> Builder::elementwise(ElementwiseMode mode, Input a, std::optional<Input> b,
                              const View& target, const Epilogue& epilogue) {
  Kernel kernel = {.unit = Unit::Elementwise, .elementwise = mode};
  epilogue.apply_to(kernel);
  a.view = TRY(readable(a.view));
  if (!b) {
    apply(a.prologue, kernel.input);
    return add_volumes(kernel, {{target, a.view}});
  }
  b->view = TRY(readable(b->view));
  kernel.operand_scaling = operand_scaling(a.view.dtype, a.prologue, b->prologue).value();
  kernel.operand_scales = {
      {{a.prologue.scale, a.prologue.rounding}, {b->prologue.scale, b->prologue.rounding}}};

  // Only the second input can be broadcast.
  kernel.is_swapped = element_count(a.view.shape) < element_count(b->view.shape);
  if (kernel.is_swapped) std::swap(a, *b);
  if (a.view.shape != target.shape) {
    const View whole = allocate({a.view.dtype, target.shape});
    TRY(copy({a.view.broadcast(target.shape)}, whole));
    a.view = whole;
  }
  apply(a.prologue, kernel.input);
  kernel.input2 = {.element_bytes = size_bytes(b->view.dtype)};
  apply(b->prologue, *kernel.input2);
  if (element_count(b->view.shape) == 1 && kernel.input2->element_bytes <= 2) {
    if (const std::optional<Tensor> known = contents(b->view)) {
      kernel.scalar = known->integer(0);
      return add_volumes(kernel, {{target, a.view}});
    }
  }
  return add_volumes(kernel, {{target, a.view, b->view.broadcast(target.shape)}});
}

Result<View> Builder::computed(ElementwiseMode mode, const View& a, const View& b,
                               std::optional<DType> dtype) {
  Shape shape = a.shape;
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = std::max(shape[i], b.shape[i]);
  View result = allocate({dtype.value_or(a.dtype), shape});
  TRY(elementwise(mode, {a}, Input{b}, result));
  return result;
}

}  // namespace tosac::ethosu::compiler
