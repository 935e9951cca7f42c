#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ethosu/simulator/program.h"

// Exact sets of addresses. Bounding ranges would not do, as the parts of a concatenation or a
// transposition interleave.
namespace tosac::ethosu::checks {

struct Interval {
  int64_t begin = 0;
  int64_t end = 0;
};

// A part of a feature map.
struct Box {
  Interval y, x, c;
};

// The bytes of one region that an operation reads or writes through one operand.
class Footprint {
 public:
  explicit Footprint(const Range& range);
  // Planes of rows, of which `first` is the first.
  Footprint(const Range& first, int64_t rows, int64_t planes, DmaStrides strides);
  // A map that is not in memory has an empty one.
  explicit Footprint(const FeatureMap& map);
  // What of `box` lies outside the map is left out.
  Footprint(const FeatureMap& map, const Box& box);

  [[nodiscard]] int region() const { return region_; }
  [[nodiscard]] bool empty() const { return lattices_.empty(); }
  [[nodiscard]] Interval bounds() const { return bounds_; }
  // In proportion to the time that a walk over it takes.
  [[nodiscard]] int64_t effort() const;

  // Calls `visit` on runs of bytes, in no order, until it returns an address.
  template <typename Visit>
  std::optional<int64_t> find(Visit visit) const {
    for (const auto& [first, run_bytes, steps] : lattices_) {
      for (int64_t i = 0; i < steps[2].count; ++i) {
        for (int64_t j = 0; j < steps[1].count; ++j) {
          int64_t begin = first + i * steps[2].bytes + j * steps[1].bytes;
          for (int64_t k = 0; k < steps[0].count; ++k, begin += steps[0].bytes) {
            if (const auto found = visit(Interval{begin, begin + run_bytes})) return found;
          }
        }
      }
    }
    return std::nullopt;
  }

 private:
  struct Step {
    int64_t bytes = 0;
    int64_t count = 1;
  };
  struct Lattice {
    int64_t first = 0;
    int64_t run_bytes = 0;
    std::array<Step, 3> steps;
  };

  void add_tile(const FeatureMap& map, const Box& box);
  void add(Lattice lattice);

  int region_ = 0;
  Interval bounds_;
  std::vector<Lattice> lattices_;
};

// A bit for each byte of a region.
class ByteSet {
 public:
  void assign(Interval interval, bool present);
  void assign(const Footprint& footprint, bool present);
  // The first byte whose presence is as given.
  [[nodiscard]] std::optional<int64_t> find(Interval interval, bool present) const;
  [[nodiscard]] std::optional<int64_t> find(const Footprint& footprint, bool present) const;

 private:
  std::vector<uint64_t> words_;
};

// Finds a byte in common, in linear time. The footprints must lie within their regions.
class Overlaps {
 public:
  std::optional<int64_t> between(const Footprint& a, const Footprint& b);
  std::optional<int64_t> within(const Footprint& footprint);
  [[nodiscard]] int64_t effort() const { return effort_; }  // Of all walks so far.

 private:
  ByteSet marks_;  // Empty between calls.
  int64_t effort_ = 0;
};

std::string place(int region, int64_t address);  // "byte 48 of scratch"

}  // namespace tosac::ethosu::checks
