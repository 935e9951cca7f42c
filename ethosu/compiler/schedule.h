#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ethosu/compiler/blocks.h"
#include "ethosu/compiler/network.h"
#include "ethosu/compiler/weights.h"

// A network with everything decided: what runs when, in which blocks, and where its data lies.
namespace tosac::ethosu::compiler {

// More of the cache has to gain this much to be worth taking.
inline constexpr double kClearlyFaster = 0.99;

struct Address {
  int region = kScratchRegion;
  int64_t offset = 0;

  auto operator<=>(const Address&) const = default;
};

struct Storage {
  Address address;
  int64_t rows = 0;  // Fewer than the buffer's, if it is a ring.
  int64_t row_bytes = 0;
  bool is_bricks = false;
};

struct PlacedWeights {
  EncodedWeights encoded;
  Address source;
  std::optional<Address> staged;  // Where DMA puts them,
  size_t before_job = 0;          // and when it starts. That is in the order of the weights.
};

// Part of a kernel, as one operation of the NPU.
struct Job {
  size_t kernel = 0;
  Range rows;
  Range channels;
  Tiling tiling;
  std::optional<size_t> weights;
  std::optional<Address> table;  // Among the constants.
};

struct Schedule {
  std::vector<Job> jobs;
  std::vector<Storage> storages;  // Per buffer.
  std::vector<PlacedWeights> weights;
  std::vector<uint8_t> constants;
  int64_t scratch_bytes = 0;
  int64_t fast_scratch_bytes = 0;
  std::vector<std::string> largest;  // The tensors that take most of the cache when it is fullest.
};

}  // namespace tosac::ethosu::compiler
