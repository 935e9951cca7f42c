#include "ethosu/compiler/builder.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"
#include "base/text.h"
#include "ethosu/compiler/operands.h"

namespace tosac::ethosu::compiler {
namespace {

// About as many as the hardware's 16 MiB of commands can start.
constexpr int64_t kMaxKernels = 200'000;

Extent extent_of(const Shape& shape) {
  const int64_t depth = shape.empty() ? 1 : shape.back();
  const int64_t width = shape.size() < 2 ? 1 : shape[shape.size() - 2];
  return {element_count(shape) / (width * depth), width, depth};
}

void move_to(FeatureMap& map, const FeatureMap& place) {
  const FeatureMap before = std::exchange(map, place);
  map.zero_point = before.zero_point;
  map.is_unsigned = before.is_unsigned;
}

// The elements of `view`, in order.
void append_elements(std::vector<uint8_t>& out, Bytes data, const View& view, size_t axis,
                     int64_t offset) {
  const int bytes = size_bytes(view.dtype);
  if (axis == view.rank()) return out.append_range(data.subspan(offset * bytes, bytes));
  for (int64_t i = 0; i < view.shape[axis]; ++i) {
    append_elements(out, data, view, axis + 1, offset + i * view.strides[axis]);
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

bool Epilogue::is_empty() const {
  return scales == Epilogue().scales && zero_point == 0 && !is_unsigned && !activation.table &&
         activation.min == INT32_MIN && activation.max == INT32_MAX;
}

std::optional<Epilogue> Epilogue::as_shift() const {
  const auto [multiplier, shift] = scales[0];
  if (scales.size() > 1 || rounding != Rounding::Natural || !std::has_single_bit(multiplier) ||
      std::countr_zero(multiplier) > shift) {
    return std::nullopt;
  }
  Epilogue same = *this;
  same.scales = {{1, shift - std::countr_zero(multiplier)}};
  return same;
}

void Prologue::apply_to(FeatureMap& map) const {
  map.zero_point = zero_point;
  map.is_unsigned = is_unsigned;
}

Failure refusal(std::string_view limit, std::string_view remedy) {
  return Failure({Code::Unsupported, {}, std::string(limit), {std::string(remedy)}});
}

View Builder::allocate(const TensorType& type) {
  network.buffers.push_back({origin, extent_of(type.shape), size_bytes(type.dtype)});
  return View::dense(network.buffers.size() - 1, type);
}

View Builder::allocate_like(const View& view) {
  const std::vector<int64_t> order = view.memory_order();
  return allocate(view.permuted(order).type()).unpermuted(order);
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
  if (const std::optional<SharedBytes> data = network.buffers[view.buffer].constant) {
    std::vector<uint8_t> elements;
    append_elements(elements, data->view(), view, 0, view.offset);
    return constant({view.type(), SharedBytes(std::move(elements))});
  }
  View copied = allocate(view.type());
  network.buffers.back().name = "a rearranged input of " + origin;
  network.buffers.back().is_rearranged = true;
  TRY(copy({view}, copied));
  return copied;
}

Result<View> Builder::readable(const View& view) {
  return view.is_readable() ? view : dense_copy(view);
}

Result<View> Builder::dense(const View& view) { return view.is_dense() ? view : dense_copy(view); }

Result<View> Builder::reshaped(const View& view, const Shape& shape) {
  if (std::optional<View> same = view.reshaped(shape)) return *std::move(same);
  return *TRY(dense_copy(view)).reshaped(shape);
}

Result<> Builder::write_as(const View& target, const Shape& shape,
                           const std::function<Result<>(const View&)>& write) {
  const std::optional<View> direct = target.reshaped(shape);
  if (direct && (direct->is_readable() || abilities.turns_output)) return write(*direct);
  const View between = allocate({target.dtype, shape});
  TRY(write(between));
  return copy({*between.reshaped(target.shape)}, target);
}

Result<> Builder::expect_kernels(int64_t count) const {
  if (count <= kMaxKernels - std::ssize(network.kernels)) return {};
  return refusal(fmt::format("it would take the stream past {} operations", kMaxKernels),
                 "use smaller strides, batches or tensors");
}

Result<> Builder::expect_weights(int64_t count) const {
  // A small model can ask for any number, as a dilation or a sum makes its own.
  const Result<> fits =
      check_limit(Limit::NpuWeights, weights + std::min(count, INT64_MAX - weights),
                  "it would take the stream to {} weights");
  if (fits) return {};
  return refusal(fits.error().message, "use smaller windows, dilations or tensors");
}

bool Builder::can_write(const Kernel& kernel) const {
  const View output = View::of(kernel.output);
  if (!abilities.turns_output) return output.strides[2] == 1;
  int backward = 0;
  for (size_t i = 0; i < output.rank(); ++i)
    backward += output.shape[i] > 1 && output.strides[i] < 0;
  const bool is_elementwise = kernel.unit == Unit::Elementwise;
  if (std::abs(output.strides[2]) == 1) return backward <= (is_elementwise ? 0 : 1);
  const auto is_adjacent = [&](size_t i) { return output.shape[i] == 1 || output.strides[i] == 1; };
  return backward == 0 && kernel.unit != Unit::Resize &&
         (is_adjacent(1) || (is_adjacent(0) && !is_elementwise));
}

Result<> Builder::add(Kernel kernel) {
  CHECK(kernel.input.channel_step == 1);
  if (!can_write(kernel)) {
    const View target = View::of(kernel.output);
    const View between = allocate(target.type());
    move_to(kernel.output, between.feature_map());
    TRY(add(std::move(kernel)));
    return copy({between}, target);
  }
  const Extent extent = kernel.output.extent;
  const auto split = [&](int64_t size, int64_t most, auto crop) -> Result<> {
    for (int64_t begin = 0; begin < size; begin += most) {
      TRY(add(crop(kernel, Range{begin, std::min(begin + most, size)})));
    }
    return {};
  };
  // The input's extent has to fit too.
  const auto most = [](const Window& window) {
    return std::min((kMaxExtent - window.span()) * window.upscale / window.stride + 1, kMaxExtent);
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
  Result<> status = expect_kernels(count_volumes(views, abilities.turns_output));
  if (!status) return status;
  for_each_volume(views, abilities.turns_output, [&](std::span<const FeatureMap> maps) {
    Kernel kernel = pattern;
    move_to(kernel.output, maps[0]);
    move_to(kernel.input, maps[1]);
    if (maps.size() > 2) move_to(*kernel.input2, maps[2]);
    if (status) status = add(std::move(kernel));
  });
  return status;
}

// Whether they share an order in memory, as they may after the same TRANSPOSE.
bool Builder::can_combine(const View& a, const View& b, const View& target) const {
  const std::optional<size_t> axis = a.adjacent_axis();
  const auto is_forward = [](int64_t stride) { return stride >= 0; };
  return axis && a.shape == target.shape && std::ranges::all_of(a.strides, is_forward) &&
         std::ranges::all_of(b.strides, is_forward) &&
         (b.shape[*axis] == 1 || b.strides[*axis] == 1) &&
         (abilities.turns_output || target.strides[*axis] == 1);
}

Result<> Builder::elementwise(ElementwiseMode mode, Input a, std::optional<Input> b,
                              const View& target, const Epilogue& epilogue) {
  Kernel kernel = {.unit = Unit::Elementwise, .elementwise = mode};
  epilogue.apply_to(kernel);
  if (!can_combine(a.view, b.value_or(a).view, target)) {
    a.view = TRY(readable(a.view));
    if (b) b->view = TRY(readable(b->view));
  }
  for (size_t i = 0; const Prologue& each : {a.prologue, b.value_or(Input()).prologue}) {
    kernel.operand_scales.at(i++) = {each.scale, each.rounding, each.double_round_shift};
  }
  if (!b) {
    a.prologue.apply_to(kernel.input);
    return add_volumes(kernel, {{target, a.view}});
  }
  if (!abilities.scales_freely) {
    kernel.operand_scaling = operand_scaling(a.view.dtype, a.prologue, b->prologue).value();
  }

  // Only the second input can be broadcast.
  kernel.is_swapped = element_count(a.view.shape) < element_count(b->view.shape);
  if (kernel.is_swapped) std::swap(a, *b);
  if (a.view.shape != target.shape) {
    const View whole = allocate({a.view.dtype, target.shape});
    TRY(copy({a.view.broadcast(target.shape)}, whole));
    a.view = whole;
  }
  a.prologue.apply_to(kernel.input);
  kernel.input2 = {.element_bytes = size_bytes(b->view.dtype)};
  b->prologue.apply_to(*kernel.input2);
  if (element_count(b->view.shape) == 1 && kernel.input2->element_bytes <= abilities.scalar_bytes) {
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
