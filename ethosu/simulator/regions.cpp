#include "ethosu/simulator/regions.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"

namespace tosac::ethosu {
namespace {

// Elements that are next to each other in memory, and in a row of a feature map.
struct Run {
  int64_t address = 0;
  int64_t index = 0;
  int64_t count = 0;
};

template <typename Visit>
void for_each_run(const FeatureMap& map, int64_t y, Visit visit) {
  const int64_t depth = map.extent.depth;
  const bool dense =
      !map.bricks && map.stride_x == depth * map.type.bytes && map.extent.width <= map.left_width;
  if (dense) return visit(Run{map.address(y, 0, 0), 0, map.extent.width * depth});
  const int64_t step = map.bricks ? 16 : depth;
  for (int64_t x = 0; x < map.extent.width; ++x) {
    for (int64_t c = 0; c < depth; c += step) {
      visit(Run{map.address(y, x, c), x * depth + c, std::min(step, depth - c)});
    }
  }
}

Range row_bounds(const FeatureMap& map, int64_t y) {
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;
  for_each_run(map, y, [&](const Run& run) {
    low = std::min(low, run.address);
    high = std::max(high, run.address + run.count * map.type.bytes);
  });
  return {map.region, low, high - low};
}

template <typename T>
void widen(const uint8_t* bytes, std::span<int64_t> values) {
  for (size_t i = 0; i < values.size(); ++i) {
    T value;
    std::memcpy(&value, bytes + i * sizeof(T), sizeof(T));
    values[i] = value;  // NOLINT(bugprone-signed-char-misuse): int8 is a number here.
  }
}

template <typename T>
void narrow(std::span<const int64_t> values, uint8_t* bytes) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto value = static_cast<T>(values[i]);
    std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
  }
}

auto widener(ElementType type) {
  if (type.bytes == 8) return widen<int64_t>;
  if (type.bytes == 4) return widen<int32_t>;
  if (type.bytes == 2) return type.is_signed ? widen<int16_t> : widen<uint16_t>;
  return type.is_signed ? widen<int8_t> : widen<uint8_t>;
}

auto narrower(ElementType type) {
  if (type.bytes == 8) return narrow<int64_t>;
  if (type.bytes == 4) return narrow<int32_t>;
  return type.bytes == 2 ? narrow<int16_t> : narrow<int8_t>;
}

Result<> check_written(const std::vector<uint8_t>& written, const Range& range) {
  if (range.bytes == 0) return {};
  const int64_t end = range.address + range.bytes;
  const int64_t held = std::min<int64_t>(end, std::ssize(written)) - range.address;
  int64_t gap = range.address;
  if (held > 0) {
    const void* zero = std::memchr(written.data() + range.address, 0, held);
    gap = zero != nullptr ? static_cast<const uint8_t*>(zero) - written.data() : gap + held;
  }
  if (gap == end) return {};
  return malformed("it reads byte {} of {}, which nothing has written", gap,
                   region_name(range.region));
}

}  // namespace

Result<Regions> Regions::create(const Executable& executable, const Accelerator& accelerator) {
  const int64_t fast_bytes = executable.fast_scratch_bytes.value_or(kMaxRegionBytes);
  if (std::max(executable.scratch_bytes, fast_bytes) > kMaxRegionBytes) {
    return unsupported("the simulator has {} bytes for a region, but the stream asks for {}",
                       kMaxRegionBytes, std::max(executable.scratch_bytes, fast_bytes));
  }
  Regions memory;
  Region& constants = memory.regions_[kConstantsRegion];
  constants.end = std::ssize(executable.constants);
  constants.bytes.assign_range(executable.constants.view());
  constants.written.assign(constants.bytes.size(), 1);
  memory.regions_[kScratchRegion].end = executable.scratch_bytes;
  memory.regions_[kFastScratchRegion].end = fast_bytes;
  if (!executable.fast_scratch_bytes) {
    memory.unstated_bytes_left_ =
        expansion_budget(executable.payload.size() + executable.constants.size());
  }
  // The other banks hold the kernels' buffers.
  memory.regions_[kOnChipRegion].begin = first_table_address(accelerator);
  memory.regions_[kOnChipRegion].end = first_table_address(accelerator) + kTableRamBytes;
  return memory;
}

Result<Regions::Region*> Regions::reach(const Range& range, bool writing) {
  CHECK(range.region >= 0 && range.region <= kOnChipRegion && range.bytes >= 0);
  Region& region = regions_[range.region];
  if (writing && range.region == kConstantsRegion) return malformed("it writes to the constants");
  if (range.address < region.begin || range.address > region.end ||
      range.bytes > region.end - range.address) {
    return malformed("it {} {} bytes at {} of {}, outside the range {} to {}",
                     writing ? "writes" : "reads", range.bytes, range.address,
                     region_name(range.region), region.begin, region.end);
  }
  if (writing) TRY(grow(range));
  return &region;
}

Result<> Regions::grow(const Range& range) {
  Region& grown = regions_[range.region];
  const int64_t size_bytes = range.address + range.bytes;
  if (size_bytes <= std::ssize(grown.bytes)) return {};
  const int64_t more_bytes = 2 * (size_bytes - std::ssize(grown.bytes));  // With their flags.
  if (range.region == kFastScratchRegion && unstated_bytes_left_) {
    TRY(spend_expansion(*unstated_bytes_left_, more_bytes,
                        "the accesses to a fast scratch of no stated size"));
  }
  TRY(check_limit(Limit::MemoryBytes, held_bytes_ + more_bytes,
                  "the simulator needs {} bytes or more"));
  held_bytes_ += more_bytes;
  grown.bytes.resize(size_bytes);
  grown.written.resize(size_bytes);
  return {};
}

Result<Bytes> Regions::read(const Range& range) {
  const Region* region = TRY(reach(range, false));
  TRY(check_written(region->written, range));
  return range.bytes == 0 ? Bytes() : Bytes(region->bytes).subspan(range.address, range.bytes);
}

Result<> Regions::write(const Range& range, Bytes bytes) {
  CHECK(std::ssize(bytes) == range.bytes);
  Region* region = TRY(reach(range, true));
  std::ranges::copy(bytes, region->bytes.begin() + range.address);
  std::fill_n(region->written.begin() + range.address, range.bytes, 1);
  return {};
}

Result<> Regions::copy(const Range& source, const Range& destination) {
  const Region* from = TRY(reach(source, false));
  TRY(grow(source));
  Region* to = TRY(reach(destination, true));
  if (source.bytes == 0) return {};
  for (const auto part : {&Region::bytes, &Region::written}) {
    std::memmove((to->*part).data() + destination.address, (from->*part).data() + source.address,
                 source.bytes);
  }
  return {};
}

Result<> Regions::read_row(const FeatureMap& map, int64_t y, std::span<int64_t> values) {
  const Region* region = TRY(reach(row_bounds(map, y), false));
  const auto convert = widener(map.type);
  Result<> status;
  for_each_run(map, y, [&](const Run& run) {
    if (!status) return;
    status = check_written(region->written, {map.region, run.address, run.count * map.type.bytes});
    if (status) convert(region->bytes.data() + run.address, values.subspan(run.index, run.count));
  });
  return status;
}

Result<> Regions::write_row(const FeatureMap& map, int64_t y, std::span<const int64_t> values) {
  Region* region = TRY(reach(row_bounds(map, y), true));
  const auto convert = narrower(map.type);
  for_each_run(map, y, [&](const Run& run) {
    convert(values.subspan(run.index, run.count), region->bytes.data() + run.address);
    std::fill_n(region->written.begin() + run.address, run.count * map.type.bytes, 1);
  });
  return {};
}

}  // namespace tosac::ethosu
