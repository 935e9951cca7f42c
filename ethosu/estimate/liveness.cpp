#include "ethosu/estimate/liveness.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/sizes.h"

namespace tosac::ethosu {
namespace {

// No region is larger, and so no sum of sizes overflows.
constexpr int64_t kAddressLimit = int64_t{1} << 40;

enum class Touch : uint8_t {
  Read,
  Write,
  WriteWithGaps,  // What lies unread in the gaps is another part of the same tensor.
};

// Follows one region through the operations. Bytes that turn out to be needed again are counted
// then, back to when they were last touched.
class Tracker {
 public:
  Tracker(int region, size_t operations) : region_(region), changes_(operations + 3) {}

  // Time 0 is before the first operation.
  void next() { ++now_; }

  void touch(int region, int64_t begin, int64_t end, Touch how) {
    begin = std::clamp<int64_t>(begin, 0, kAddressLimit);
    end = std::clamp<int64_t>(end, 0, kAddressLimit);
    if (region != region_ || begin >= end) return;
    const auto first = split(begin);
    const auto last = split(end);
    for (auto at = first; at != last; ++at) {
      const auto [touched, is_unread] = at->second;
      if (touched == now_) continue;
      const bool was_kept =
          touched != kNever && (how == Touch::Read || (how == Touch::WriteWithGaps && is_unread));
      const int64_t bytes = std::next(at)->first - at->first;
      changes_[was_kept ? touched + 1 : now_] += bytes;
      changes_[now_ + 1] -= bytes;
    }
    first->second = {now_, how != Touch::Read};
    pieces_.erase(std::next(first), last);
    reach_ = std::max(reach_, end);
  }

  void touch(const Range& range, Touch how) {
    touch(range.region, range.address, range.address + range.bytes, how);
  }

  RegionUse finish() && {
    std::partial_sum(changes_.begin(), changes_.end(), changes_.begin());
    return {{changes_.begin() + 1, changes_.end() - 2}, reach_};
  }

 private:
  static constexpr size_t kNever = SIZE_MAX;
  struct Piece {
    size_t touched = kNever;
    bool is_unread = false;
  };
  using Pieces = std::map<int64_t, Piece>;  // Each reaches to the next.

  Pieces::iterator split(int64_t address) {
    const auto before = std::prev(pieces_.upper_bound(address));
    return pieces_.try_emplace(before, address, before->second);
  }

  int region_;
  size_t now_ = 0;
  Pieces pieces_ = {{0, {}}};
  std::vector<int64_t> changes_;
  int64_t reach_ = 0;
};

// So many items of `item_bytes` at each of the strides, which may be negative.
struct Repeat {
  int64_t count = 1;
  int64_t stride = 0;
};

void touch_lattice(Tracker& tracker, Range item, std::initializer_list<Repeat> repeats,
                   bool writes) {
  int64_t begin = item.address;
  int64_t end = begin + item.bytes;
  int64_t bytes = item.bytes;
  for (const auto [count, stride] : repeats) {
    if (count <= 0) return;
    const int64_t span = std::min(saturating_product(count - 1, std::abs(stride)), kAddressLimit);
    if (stride < 0) {
      begin -= span;
    } else {
      end += span;
    }
    bytes = saturating_product(bytes, count);
  }
  const Touch write = bytes < end - begin ? Touch::WriteWithGaps : Touch::Write;
  tracker.touch(item.region, begin, end, writes ? write : Touch::Read);
}

void touch_map(Tracker& tracker, const FeatureMap& map, bool writes) {
  if (!map.in_memory()) return;
  const auto [height, width, depth] = map.extent;
  const int64_t left_width = std::min(map.left_width, width);
  const int64_t channels = map.bricks ? 16 : depth;
  for (size_t tile = 0; tile < map.bases.size(); ++tile) {
    const bool right = tile % 2 == 1;
    const int64_t upper = std::min(right ? map.upper_right_height : map.upper_left_height, height);
    touch_lattice(tracker, {map.region, map.bases.at(tile), channels * map.type.bytes},
                  {{tile < 2 ? upper : height - upper, map.stride_y},
                   {right ? width - left_width : left_width, map.stride_x},
                   {map.bricks ? ceil_div(depth, 16) : 1, map.stride_c}},
                  writes);
  }
}

void touch_all(Tracker& tracker, const Kernel& kernel) {
  touch_map(tracker, kernel.ifm, false);
  if (kernel.ifm2) touch_map(tracker, *kernel.ifm2, false);
  for (const CoreStreams& streams : kernel.streams) {
    tracker.touch(streams.weights, Touch::Read);
    tracker.touch(streams.scales, Touch::Read);
  }
  touch_map(tracker, kernel.ofm, true);
}

void touch_all(Tracker& tracker, const Dma& dma) {
  int64_t source_rows = dma.rows;
  int64_t destination_rows = dma.rows;
  if (dma.indices) {
    tracker.touch(dma.indices->range, Touch::Read);
    (dma.indices->on_source ? source_rows : destination_rows) = dma.indices->highest + 1;
  }
  const auto touch_end = [&](const Range& row, int64_t rows, DmaStrides strides, bool writes) {
    touch_lattice(tracker, row, {{rows, strides.row}, {dma.planes, strides.plane}}, writes);
  };
  touch_end(dma.source, source_rows, dma.source_strides, false);
  // A scatter keeps the rows that it does not name, as if it had read them.
  const bool scatters = dma.indices && !dma.indices->on_source;
  touch_end(dma.destination, destination_rows, dma.destination_strides, !scatters);
}

void touch_all(Tracker& tracker, const std::vector<IoTensor>& tensors, Touch how) {
  for (const IoTensor& tensor : tensors) {
    tracker.touch(
        {tensor.region, tensor.offset_bytes, std::min(tensor.size_bytes(), kAddressLimit)}, how);
  }
}

}  // namespace

RegionUse use_of_region(const Program& program, const Executable& executable, int region) {
  Tracker tracker(region, program.operations.size());
  touch_all(tracker, executable.inputs, Touch::Write);
  for (const Operation& operation : program.operations) {
    tracker.next();
    if (const auto* kernel = std::get_if<Kernel>(&operation.action)) touch_all(tracker, *kernel);
    if (const auto* dma = std::get_if<Dma>(&operation.action)) touch_all(tracker, *dma);
  }
  tracker.next();
  touch_all(tracker, executable.outputs, Touch::Read);
  return std::move(tracker).finish();
}

}  // namespace tosac::ethosu
