#include "ethosu/simulator/checks/footprint.h"

#include <algorithm>
#include <bit>

#include "base/sizes.h"

namespace tosac::ethosu::checks {
namespace {

constexpr int64_t kBrick = 16;
constexpr int64_t kWordBits = 64;

Interval clipped(Interval interval, int64_t begin, int64_t end) {
  return {std::max(interval.begin, begin), std::min(interval.end, end)};
}

int64_t length(Interval interval) { return interval.end - interval.begin; }

// The bits of the word at `first` that are in `interval`, which must reach that word.
uint64_t mask_of(Interval interval, int64_t first) {
  const auto [begin, end] = clipped(interval, first, first + kWordBits);
  return ~uint64_t{0} >> (kWordBits - (end - begin)) << (begin - first);
}

}  // namespace

Footprint::Footprint(const Range& range) : region_(range.region) {
  if (range.bytes > 0) add({.first = range.address, .run_bytes = range.bytes});
}

Footprint::Footprint(const Range& first, int64_t rows, int64_t planes, DmaStrides strides)
    : region_(first.region) {
  if (first.bytes > 0)
    add({first.address, first.bytes, {{{strides.row, rows}, {strides.plane, planes}}}});
}

Footprint::Footprint(const FeatureMap& map)
    : Footprint(map, {{0, map.extent.height}, {0, map.extent.width}, {0, map.extent.depth}}) {}

Footprint::Footprint(const FeatureMap& map, const Box& box) : region_(map.region) {
  if (!map.in_memory()) return;
  const Interval y = clipped(box.y, 0, map.extent.height);
  const Interval x = clipped(box.x, 0, map.extent.width);
  const Interval c = clipped(box.c, 0, map.extent.depth);
  const auto add_side = [&](Interval columns, int64_t upper_height) {
    add_tile(map, {clipped(y, 0, upper_height), columns, c});
    add_tile(map, {clipped(y, upper_height, y.end), columns, c});
  };
  add_side(clipped(x, 0, map.left_width), map.upper_left_height);
  add_side(clipped(x, map.left_width, x.end), map.upper_right_height);
}

void Footprint::add_tile(const FeatureMap& map, const Box& box) {
  if (length(box.y) <= 0 || length(box.x) <= 0) return;
  for (int64_t c = box.c.begin; c < box.c.end;) {
    const int64_t left = box.c.end - c;
    const int64_t channels = map.bricks ? std::min(left, kBrick - c % kBrick) : left;
    const int64_t bricks = map.bricks && channels == kBrick ? left / kBrick : 1;
    add({map.address(box.y.begin, box.x.begin, c),
         channels * map.type.bytes,
         {{{map.stride_x, length(box.x)}, {map.stride_y, length(box.y)}, {map.stride_c, bricks}}}});
    c += channels * bricks;
  }
}

void Footprint::add(Lattice lattice) {
  int64_t reach = lattice.run_bytes;
  for (Step& step : lattice.steps) {
    if (step.bytes < 0) {
      step.bytes = -step.bytes;
      lattice.first -= step.bytes * (step.count - 1);
    }
    reach += step.bytes * (step.count - 1);
  }
  std::ranges::sort(lattice.steps, {}, &Step::bytes);
  for (Step& step : lattice.steps) {
    if (step.bytes == lattice.run_bytes) lattice.run_bytes *= std::exchange(step.count, 1);
  }
  const Interval own = {lattice.first, lattice.first + reach};
  bounds_ =
      empty() ? own : Interval{std::min(bounds_.begin, own.begin), std::max(bounds_.end, own.end)};
  lattices_.push_back(lattice);
}

int64_t Footprint::effort() const {
  int64_t total = 0;
  for (const Lattice& lattice : lattices_) {
    int64_t effort = 1 + lattice.run_bytes / kWordBits;
    for (const Step& step : lattice.steps) effort = saturating_product(effort, step.count);
    total += std::min(effort, int64_t{1} << 48);
  }
  return total;
}

void ByteSet::assign(Interval interval, bool present) {
  const int64_t end_word = ceil_div(interval.end, kWordBits);
  if (std::ssize(words_) < end_word) words_.resize(end_word);
  for (int64_t word = interval.begin / kWordBits; word < end_word; ++word) {
    const uint64_t mask = mask_of(interval, word * kWordBits);
    words_[word] = present ? words_[word] | mask : words_[word] & ~mask;
  }
}

void ByteSet::assign(const Footprint& footprint, bool present) {
  footprint.find([&](Interval run) {
    assign(run, present);
    return std::optional<int64_t>();
  });
}

std::optional<int64_t> ByteSet::find(Interval interval, bool present) const {
  if (length(interval) <= 0) return std::nullopt;
  for (int64_t word = interval.begin / kWordBits; word * kWordBits < interval.end; ++word) {
    const uint64_t bits = word < std::ssize(words_) ? words_[word] : 0;
    const uint64_t found = (present ? bits : ~bits) & mask_of(interval, word * kWordBits);
    if (found != 0) return word * kWordBits + std::countr_zero(found);
  }
  return std::nullopt;
}

std::optional<int64_t> ByteSet::find(const Footprint& footprint, bool present) const {
  return footprint.find([&](Interval run) { return find(run, present); });
}

std::optional<int64_t> Overlaps::between(const Footprint& a, const Footprint& b) {
  const Interval common = clipped(a.bounds(), b.bounds().begin, b.bounds().end);
  if (a.region() != b.region() || length(common) <= 0) return std::nullopt;
  effort_ += a.effort() + b.effort();
  marks_.assign(a, true);
  const std::optional<int64_t> found = marks_.find(b, true);
  marks_.assign(a, false);
  return found;
}

std::optional<int64_t> Overlaps::within(const Footprint& footprint) {
  const std::optional<int64_t> found = footprint.find([&](Interval run) {
    const std::optional<int64_t> marked = marks_.find(run, true);
    marks_.assign(run, true);
    return marked;
  });
  marks_.assign(footprint, false);
  return found;
}

std::string place(int region, int64_t address) {
  return fmt::format("byte {} of {}", address, region_name(region));
}

}  // namespace tosac::ethosu::checks
