#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "ethosu/executable.h"
#include "ethosu/simulator/program.h"

namespace tosac::ethosu {

// The memory that the NPU sees, and which of its bytes have been written.
class Regions {
 public:
  static Result<Regions> create(const Executable& executable, const Accelerator& accelerator);

  // The view lasts until the next write.
  Result<Bytes> read(const Range& range);
  Result<> write(const Range& range, Bytes bytes);
  // A byte that has not been written may be copied, and its copy counts as not written.
  Result<> copy(const Range& source, const Range& destination);

  // A row is width times depth values, as stored: the zero point is the caller's concern.
  Result<> read_row(const FeatureMap& map, int64_t y, std::span<int64_t> values);
  Result<> write_row(const FeatureMap& map, int64_t y, std::span<const int64_t> values);

 private:
  // The vectors grow on demand, so a size from a file costs nothing by itself.
  struct Region {
    int64_t begin = 0;
    int64_t end = 0;
    std::vector<uint8_t> bytes;
    std::vector<uint8_t> written;
  };

  Result<Region*> reach(const Range& range, bool writing);
  Result<> grow(const Range& range);

  std::array<Region, kOnChipRegion + 1> regions_;
  int64_t held_bytes_ = 0;
  // How far a fast scratch may grow, if the file does not give its size.
  std::optional<int64_t> unstated_bytes_left_;
};

}  // namespace tosac::ethosu
