#include "ethosu/simulator/input_stage.h"

namespace tosac::ethosu {
namespace {

// Where a position of the padded input is stored, or -1 for padding and inserted zeros.
int64_t source_of(int64_t position, int64_t length, const Window& window, Upscale upscale) {
  if (position < window.pad_before || position >= length - window.pad_after) return -1;
  position -= window.pad_before;
  if (upscale == Upscale::None) return position;
  return upscale == Upscale::Zeros && position % 2 == 1 ? -1 : position / 2;
}

template <typename T>
Result<> fill(Plane<T>& plane, const FeatureMap& map, Machine& machine) {
  const auto centred = [&](int64_t value) { return static_cast<T>(value - map.zero_point); };
  if (map.storage == Storage::Scalar) {
    plane.values = {centred(map.scalar)};
    return {};
  }
  if (map.storage == Storage::Chain) {
    const std::optional<ChainedMap>& source = machine.chain;
    if (!source || source->buffer != map.region) {
      return malformed("the kernel before has not written chaining buffer {}", map.region);
    }
    if (source->type != map.type || source->plane.extent != map.extent) {
      return malformed("buffer {} of its chain holds another type or shape", map.region);
    }
    std::ranges::transform(source->plane.values, plane.values.begin(), centred);
    return {};
  }
  std::vector<int64_t> row(map.extent.width * map.extent.depth);
  for (int64_t y = 0; y < map.extent.height; ++y) {
    TRY(machine.memory.read_row(map, y, row));
    if (map.type.bytes == 8 &&
        std::ranges::any_of(row, [](int64_t v) { return (v ^ (v >> 63)) >> 47 != 0; })) {
      return fail(Code::Undefined, "a value has more than 48 bits");
    }
    std::ranges::transform(row, plane.values.begin() + y * std::ssize(row), centred);
  }
  return {};
}

}  // namespace

Extent padded_extent(const Kernel& k) {
  if (k.is_resize()) return k.ifm.extent;
  return {k.y.reach(k.computed().height), k.x.reach(k.computed().width), k.ifm.extent.depth};
}

template <typename T>
Result<Plane<T>> read_padded_ifm(const Kernel& k, T padding, Machine& machine) {
  const Extent extent = padded_extent(k);
  Plane<T> plane = {extent, std::vector<T>(extent.elements(), padding)};
  std::vector<int64_t> row(k.ifm.extent.width * k.ifm.extent.depth);
  const int64_t zero_point = k.ifm.zero_point;
  for (int64_t y = 0; y < extent.height; ++y) {
    const int64_t from_y = source_of(y, extent.height, k.y, k.upscale);
    if (from_y < 0) continue;
    TRY(within("IFM", machine.memory.read_row(k.ifm, from_y, row)));
    for (int64_t x = 0; x < extent.width; ++x) {
      const int64_t from_x = source_of(x, extent.width, k.x, k.upscale);
      if (from_x < 0) continue;
      const int64_t* from = &row[from_x * extent.depth];
      T* to = &plane.values[(y * extent.width + x) * extent.depth];
      for (int64_t c = 0; c < extent.depth; ++c) to[c] = static_cast<T>(from[c] - zero_point);
    }
  }
  return plane;
}

template <typename T>
Result<Plane<T>> read_input(const Kernel& k, const FeatureMap& map, Machine& machine) {
  Plane<T> plane = {map.extent, std::vector<T>(map.extent.elements())};
  TRY(within(&map == &k.ifm ? "IFM" : "IFM2", fill(plane, map, machine)));
  return plane;
}

template Result<Plane<int16_t>> read_padded_ifm(const Kernel&, int16_t, Machine&);
template Result<Plane<int32_t>> read_padded_ifm(const Kernel&, int32_t, Machine&);
template Result<Plane<int16_t>> read_input(const Kernel&, const FeatureMap&, Machine&);
template Result<Plane<int32_t>> read_input(const Kernel&, const FeatureMap&, Machine&);
template Result<Plane<int64_t>> read_input(const Kernel&, const FeatureMap&, Machine&);

}  // namespace tosac::ethosu
