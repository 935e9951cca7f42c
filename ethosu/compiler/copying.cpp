// The members of Builder that move elements without combining them.

#include <algorithm>

#include "ethosu/compiler/builder.h"

namespace tosac::ethosu::compiler {
namespace {

constexpr int64_t kMaxPlanes = 8;  // With more, a transposing filter costs more than it saves.
constexpr int64_t kPixelGroup = 16;
constexpr int64_t kMinGroups = 16;
constexpr int64_t kElementwiseLanes = 8;

// An NPU that cannot pool 32-bit elements moves them as pairs of 16-bit ones.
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

std::vector<size_t> backward_axes(const View& view) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] < 0) axes.push_back(axis);
  }
  return axes;
}

// Two views of [images, pixels, planes]. One has its planes adjacent, and the other its pixels.
struct Planes {
  View interleaved;
  View planar;
};

std::optional<Planes> as_planes(const View& interleaved, const View& planar) {
  if (!interleaved.adjacent_axis()) return std::nullopt;
  const std::vector<int64_t> order = interleaved.memory_order();
  const View pixels = interleaved.permuted(order);
  const int64_t planes = pixels.shape.back();
  const int64_t count = element_count(pixels.shape) / planes;
  const int64_t outermost = *std::ranges::find_if(pixels.shape, [](int64_t n) { return n > 1; });
  for (const int64_t images : {int64_t{1}, outermost}) {
    if (planes > kMaxPlanes || count / images < kMinGroups * kPixelGroup) break;
    const Shape shape = {images, count / images, planes};
    const std::optional<View> first = pixels.reshaped(shape);
    const std::optional<View> second = planar.permuted(order).reshaped(shape);
    if (first && second && first->strides[2] == 1 && first->strides[1] == planes &&
        second->strides[1] == 1 && second->strides[2] > 0) {
      return Planes{*first, *second};
    }
  }
  return std::nullopt;
}

// Each output is one element of the window, which `source_of` numbers.
Kernel selecting_kernel(Filter filter, const std::function<int64_t(int64_t)>& source_of) {
  filter.weights.resize(filter.index(filter.outputs, 0, 0, 0));
  for (int64_t output = 0; output < filter.outputs; ++output) {
    filter.weights[filter.index(output, 0, 0, 0) + source_of(output)] = 1;
  }
  filter.biases.resize(filter.outputs);
  filter.scales.resize(filter.outputs);
  return {.unit = Unit::Convolution,
          .y = {filter.height},
          .filter = std::make_shared<Filter>(std::move(filter))};
}

// A copy would move one element at a time. A filter takes a group of pixels as its channels.
Result<> transpose_planes(Builder& builder, const Planes& views, bool interleaves) {
  const int64_t planes = views.planar.shape[2];
  const int64_t groups = views.planar.shape[1] / kPixelGroup;
  const int64_t whole = groups * kPixelGroup;
  const int64_t parts = interleaves ? 1 : planes;
  TRY(builder.expect_kernels(parts * views.planar.shape[0]));
  for (int64_t part = 0; part < parts; ++part) {
    Kernel kernel =
        interleaves
            ? selecting_kernel({kPixelGroup * planes, planes, 1, kPixelGroup},
                               [&](int64_t i) { return i % planes * kPixelGroup + i / planes; })
            : selecting_kernel({kPixelGroup, 1, 1, kPixelGroup * planes},
                               [&](int64_t i) { return i * planes + part; });
    for (int64_t image = 0; image < views.planar.shape[0]; ++image) {
      const auto grouped = [&](const View& view) {
        return view.without(0, image).sliced(0, 0, whole);
      };
      const View row = *grouped(views.interleaved).reshaped({1, groups, kPixelGroup * planes});
      const View rows =
          *grouped(views.planar).permuted({{1, 0}}).reshaped({planes, groups, kPixelGroup});
      kernel.input = (interleaves ? rows : row).feature_map();
      kernel.output = (interleaves ? row : rows.sliced(0, part, 1)).feature_map();
      TRY(builder.add(kernel));
    }
  }
  if (whole == views.planar.shape[1]) return {};
  const auto rest = [&](const View& view) { return view.sliced(1, whole, view.shape[1] - whole); };
  return interleaves ? builder.copy({rest(views.planar)}, rest(views.interleaved))
                     : builder.copy({rest(views.interleaved)}, rest(views.planar));
}

}  // namespace

PoolMode Builder::summing_pool(DType input) const {
  if (size_bytes(input) > 2) return PoolMode::None;
  return abilities.has_sum_pool ? PoolMode::Sum : PoolMode::Average;
}

Result<> Builder::copy(const Input& source, const View& target, const Epilogue& epilogue) {
  View from = source.view;
  View to = target;
  if (size_bytes(to.dtype) == 4 && !abilities.pools_sums) split_words(from, to);
  // Only an output can run backwards.
  for (const size_t axis : backward_axes(from)) {
    from = from.reversed(axis);
    to = to.reversed(axis);
  }
  if (abilities.turns_output) {
    const std::vector<size_t> backward = backward_axes(to);
    const bool transposes =
        from.adjacent_axis() && to.adjacent_axis() && from.adjacent_axis() != to.adjacent_axis();
    if (backward.size() + transposes > 1) {
      const View between = allocate_like(from).reversed(backward[0]);
      TRY(copy({from}, between));
      return copy({between, source.prologue}, to, epilogue);
    }
  } else if (from.dtype == to.dtype && source.prologue == Prologue() && epilogue.is_empty()) {
    if (const auto views = as_planes(to, from)) return transpose_planes(*this, *views, true);
    if (const auto views = as_planes(from, to)) return transpose_planes(*this, *views, false);
  }
  Kernel kernel = {.pool = summing_pool(from.dtype)};
  source.prologue.apply_to(kernel.input);
  epilogue.apply_to(kernel);
  const size_t first = network.kernels.size();
  TRY(add_volumes(kernel, {{to, from}}));
  for (Kernel& added : std::span(network.kernels).subspan(first)) prefer_elementwise(added);
  return {};
}

// It takes half the cycles of a pool, and can work in place.
void Builder::prefer_elementwise(Kernel& copy) const {
  if (copy.input.is_unsigned) return;
  const int bytes = copy.input.element_bytes;
  Kernel same = copy;
  same.unit = Unit::Elementwise;
  same.input2 = {.element_bytes = bytes};
  if (abilities.scales_freely) {
    same.scalar = 0;
    if (std::max(bytes, copy.output.element_bytes) <= 4 && can_write(same)) copy = std::move(same);
    return;
  }
  // There an ADD is slower still, and a MAX cannot scale.
  const auto is_plain = [&](const FeatureMap& map) {
    return map.element_bytes == bytes && !map.is_unsigned && map.zero_point == 0 &&
           map.extent.depth >= kElementwiseLanes && map.x_stride_bytes >= 0 &&
           map.y_stride_bytes >= 0;
  };
  same.elementwise = ElementwiseMode::Max;
  same.scalar = bytes == 1 ? INT8_MIN : INT16_MIN;
  if (copy.scale == Scale() && is_plain(copy.input) && is_plain(copy.output))
    copy = std::move(same);
}

// The source's rows and columns overlap, so it needs only a few elements.
Result<> Builder::fill(const View& target, int64_t value) {
  if (element_count(target.shape) == 0) return {};
  View to = target;
  for (const size_t axis : backward_axes(target)) to = to.reversed(axis);
  if (size_bytes(to.dtype) == 4 && !abilities.pools_sums) {
    to = to.split_into(DType::Int16);
    if (value != 0 && value != -1) {
      TRY(fill(to.without(target.rank(), 0), static_cast<int16_t>(value)));
      return fill(to.without(target.rank(), 1), value >> 16);
    }
  }
  Result<> status = expect_kernels(count_volumes({&to, 1}, false));
  if (!status) return status;
  const size_t first = network.kernels.size();
  std::optional<View> source;
  for_each_volume({&to, 1}, false, [&](std::span<const FeatureMap> maps) {
    if (!source) {
      const auto [height, width, depth] = maps[0].extent;
      const int64_t count =
          std::min(height, kMaxExtent) + std::min(width, kMaxExtent) + std::min(depth, kMaxExtent);
      source = constant(integer_tensor({to.dtype, {count}}, Shape(count, value)));
      source->shape = {height, width, depth};
      source->strides = {1, 1, 1};
    }
    if (!status) return;
    status =
        add({.pool = summing_pool(to.dtype), .input = source->feature_map(), .output = maps[0]});
  });
  // The parts of a split volume share those elements too.
  for (Kernel& kernel : std::span(network.kernels).subspan(first)) kernel.input.offset_bytes = 0;
  return status;
}

}  // namespace tosac::ethosu::compiler
