#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tosac {

// A block of memory that is alive from step `first` to step `last`, both included.
struct Interval {
  int64_t size_bytes = 0;
  int first = 0;
  int last = 0;
};

struct Placement {
  size_t arena = 0;
  int64_t offset_bytes = 0;
};

struct Packing {
  std::vector<Placement> placements;  // One per interval.
  std::vector<int64_t> arena_bytes;
};

// Places the largest first, each in the tightest gap. A new arena opens when a block fits in none
// under `max_arena_bytes`. With many thousands alive at once, it packs less tightly to stay quick.
Packing pack_intervals(std::span<const Interval> intervals, int64_t alignment,
                       int64_t max_arena_bytes);

// Whether no two blocks that are alive together share a byte. It shares no code with the packer.
bool is_sound(std::span<const Interval> intervals, const Packing& packing);

}  // namespace tosac
