#include "ethosu/compiler/view.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

namespace tosac::ethosu::compiler {
namespace {

constexpr size_t kMaxViews = 3;
constexpr int64_t kLanes = 16;

// One axis of several views.
struct Axis {
  int64_t size = 1;
  std::array<int64_t, kMaxViews> strides = {};
  bool is_rows = false;  // Whether it comes before the last two.
};

bool can_merge(const Axis& outer, const Axis& inner) {
  return std::ranges::equal(outer.strides, inner.strides, {}, {},
                            [&](int64_t stride) { return stride * inner.size; });
}

struct Volumes {
  std::vector<Axis> loops;
  Axis y;
  Axis x;
  Axis channels;
};

std::vector<Axis> axes_of(std::span<const View> views) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < views[0].rank(); ++i) {
    if (views[0].shape[i] == 1) continue;
    Axis& axis = axes.emplace_back(views[0].shape[i]);
    axis.is_rows = i + 2 < views[0].rank();
    for (size_t v = 0; v < views.size(); ++v) axis.strides.at(v) = views[v].strides[i];
  }
  return axes;
}

// The NPU works on 8 channels at once, so thin ones are regrouped with their neighbours in a row.
void fill_lanes(std::vector<Axis>& rest, Axis& channels) {
  if (rest.empty() || channels.size % (kLanes / 2) == 0 || !can_merge(rest.back(), channels))
    return;
  const int64_t total = rest.back().size * channels.size;
  if (total % kLanes != 0) return;
  channels.size = kLanes;
  rest.back().size = total / kLanes;
  std::ranges::transform(channels.strides, rest.back().strides.begin(),
                         [](int64_t stride) { return stride * kLanes; });
}

std::optional<Axis> take(std::vector<Axis>& axes, const std::function<bool(const Axis&)>& wanted) {
  const auto found = std::ranges::find_if(axes, wanted);
  if (found == axes.end()) return std::nullopt;
  const Axis axis = *found;
  axes.erase(found);
  return axis;
}

// Joins axes until only `room` are left, if they can be joined to each other or to `inner`.
void merge(std::vector<Axis>& rest, size_t room, std::initializer_list<Axis*> inner) {
  for (size_t i = 0; rest.size() > room && i + 1 < rest.size();) {
    if (can_merge(rest[i], rest[i + 1])) {
      rest[i + 1].size *= rest[i].size;
      rest.erase(rest.begin() + static_cast<ptrdiff_t>(i));
    } else {
      ++i;
    }
  }
  for (Axis* axis : inner) {
    if (rest.size() <= room || axis->size == 1) continue;
    const auto outer = take(rest, [&](const Axis& each) { return can_merge(each, *axis); });
    if (outer) axis->size *= outer->size;
  }
}

// It merges no more axes than it must, as a cascade follows a tensor's own rows.
Volumes arrange(std::span<const View> views, bool turns) {
  std::vector<Axis> rest = axes_of(views);
  Volumes volumes;
  const auto is_read_densely = [&](const Axis& axis) {
    return (views.size() < 2 || axis.strides[1] == 1) &&
           (axis.strides[2] == 0 || axis.strides[2] == 1);
  };
  const auto is_contiguous = [&](const Axis& axis) {
    return is_read_densely(axis) && (axis.strides[0] == 1 || (turns && axis.strides[0] == -1));
  };
  const auto can_be_columns = [](const Axis& axis) {
    return axis.strides[0] == 1 && axis.strides[1] != 0;
  };
  size_t room = 2;
  if (const std::optional<Axis> channels = take(rest, is_contiguous)) {
    volumes.channels = *channels;
    if (channels->strides[0] == 1) fill_lanes(rest, volumes.channels);
  } else if (turns && std::ranges::any_of(rest, is_read_densely) &&
             std::ranges::any_of(rest, can_be_columns)) {
    volumes.channels = *take(rest, is_read_densely);
    volumes.x = *take(rest, can_be_columns);
    room = 1;
  }
  merge(rest, room, {&volumes.channels, &volumes.x});
  const auto worth = [&](const Axis& axis) {
    return views.size() > 1 && axis.strides[1] == 0 ? 0 : axis.size;
  };
  while (!rest.empty()) {
    const auto least = std::ranges::min_element(rest, {}, worth);
    if (rest.size() <= room && worth(*least) > 0) break;
    volumes.loops.push_back(*least);
    rest.erase(least);
  }
  if (rest.size() == room || (rest.size() == 1 && rest[0].is_rows)) {
    volumes.y = rest.front();
    rest.erase(rest.begin());
  }
  if (!rest.empty()) volumes.x = rest.front();
  return volumes;
}

}  // namespace

View View::dense(size_t buffer, const TensorType& type) {
  View view = {buffer, type.dtype, 0, type.shape, Shape(type.shape.size(), 1)};
  for (size_t i = view.rank(); i-- > 1;) view.strides[i - 1] = view.strides[i] * view.shape[i];
  return view;
}

View View::of(const FeatureMap& map) {
  const int bytes = map.element_bytes;
  constexpr DType kTypes[] = {DType::Int8, DType::Int16, DType::Int32, DType::Int48};
  return {map.buffer,
          kTypes[std::countr_zero(static_cast<unsigned>(bytes))],
          map.offset_bytes / bytes,
          {map.extent.height, map.extent.width, map.extent.depth},
          {map.y_stride_bytes / bytes, map.x_stride_bytes / bytes, map.channel_step}};
}

bool View::is_dense() const {
  const std::optional<View> flat = reshaped({element_count(shape)});
  return flat && flat->is_readable();
}

bool View::is_readable() const {
  for (size_t i = 0; i < rank(); ++i) {
    if (shape[i] > 1 && (strides[i] <= 0 || (i + 1 == rank() && strides[i] != 1))) return false;
  }
  return true;
}

std::optional<size_t> View::adjacent_axis() const {
  for (size_t i = rank(); i-- > 0;) {
    if (shape[i] > 1 && std::abs(strides[i]) == 1) return i;
  }
  return std::nullopt;
}

std::vector<int64_t> View::memory_order() const {
  std::vector<int64_t> order(rank());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) {
    return shape[axis] == 1 || strides[axis] == 0 ? INT64_MAX : std::abs(strides[axis]);
  });
  return order;
}

bool View::has_same_elements(const View& other) const {
  for (size_t i = 0; i < rank(); ++i) {
    if (shape[i] > 1 && strides[i] != other.strides[i]) return false;
  }
  return buffer == other.buffer && offset == other.offset;
}

View View::sliced(size_t axis, int64_t begin, int64_t count, int64_t step) const {
  View view = *this;
  view.offset += begin * strides[axis];
  view.shape[axis] = count;
  view.strides[axis] *= step;
  return view;
}

View View::without(size_t axis, int64_t position) const {
  View view = sliced(axis, position, 1);
  view.shape.erase(view.shape.begin() + static_cast<ptrdiff_t>(axis));
  view.strides.erase(view.strides.begin() + static_cast<ptrdiff_t>(axis));
  return view;
}

View View::with_axis(size_t axis, int64_t size) const {
  View view = *this;
  view.shape.insert(view.shape.begin() + static_cast<ptrdiff_t>(axis), size);
  view.strides.insert(view.strides.begin() + static_cast<ptrdiff_t>(axis), 0);
  return view;
}

View View::permuted(std::span<const int64_t> order) const {
  View view = *this;
  for (size_t i = 0; i < rank(); ++i) {
    view.shape[i] = shape[order[i]];
    view.strides[i] = strides[order[i]];
  }
  return view;
}

View View::unpermuted(std::span<const int64_t> order) const {
  std::vector<int64_t> inverse(rank());
  for (int64_t i = 0; const int64_t axis : order) inverse[axis] = i++;
  return permuted(inverse);
}

View View::reversed(size_t axis) const { return sliced(axis, shape[axis] - 1, shape[axis], -1); }

View View::broadcast(const Shape& target) const {
  View view = *this;
  for (size_t i = 0; i < rank(); ++i) {
    if (shape[i] != target[i]) view.strides[i] = 0;
  }
  view.shape = target;
  return view;
}

std::optional<View> View::reshaped(const Shape& target) const {
  std::vector<Axis> runs;
  for (const Axis& axis : axes_of({this, 1})) {
    if (!runs.empty() && can_merge(runs.back(), axis)) {
      runs.back() = {runs.back().size * axis.size, axis.strides};
    } else {
      runs.push_back(axis);
    }
  }
  View view = {buffer, dtype, offset, target, Shape(target.size(), 1)};
  for (size_t i = target.size(); i-- > 0;) {
    if (target[i] == 1) continue;
    Axis& run = runs.back();
    if (run.size % target[i] != 0) return std::nullopt;
    view.strides[i] = run.strides[0];
    run.strides[0] *= target[i];
    run.size /= target[i];
    if (run.size == 1) runs.pop_back();
  }
  return view;
}

View View::split_into(DType smaller) const {
  const int64_t parts = size_bytes(dtype) / size_bytes(smaller);
  View view = with_axis(rank(), parts);
  view.dtype = smaller;
  view.offset *= parts;
  for (int64_t& stride : view.strides) stride *= parts;
  view.strides.back() = 1;
  return view;
}

FeatureMap View::feature_map() const {
  CHECK(rank() == 3);
  const int bytes = size_bytes(dtype);
  return {.buffer = buffer,
          .offset_bytes = offset * bytes,
          .extent = {shape[0], shape[1], shape[2]},
          .y_stride_bytes = strides[0] * bytes,
          .x_stride_bytes = strides[1] * bytes,
          .element_bytes = bytes,
          .channel_step = shape[2] > 1 ? strides[2] : 1};
}

int64_t count_volumes(std::span<const View> views, bool turns) {
  int64_t count = 1;
  for (const Axis& loop : arrange(views, turns).loops) count *= loop.size;
  return count;
}

void for_each_volume(std::span<const View> views, bool turns,
                     const std::function<void(std::span<const FeatureMap>)>& visit) {
  const Volumes volumes = arrange(views, turns);
  std::vector<FeatureMap> maps(views.size());
  for (int64_t index = 0, count = count_volumes(views, turns); index < count; ++index) {
    for (size_t v = 0; v < views.size(); ++v) {
      int64_t offset = views[v].offset;
      for (int64_t left = index; const Axis& loop : volumes.loops) {
        offset += left % loop.size * loop.strides.at(v);
        left /= loop.size;
      }
      View volume = {views[v].buffer, views[v].dtype, offset};
      for (const Axis* axis : {&volumes.y, &volumes.x, &volumes.channels}) {
        volume.shape.push_back(axis->strides.at(v) == 0 ? 1 : axis->size);
        volume.strides.push_back(axis->strides.at(v));
      }
      maps[v] = volume.feature_map();
    }
    visit(maps);
  }
}

}  // namespace tosac::ethosu::compiler
