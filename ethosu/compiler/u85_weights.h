#pragma once

#include <cstdint>
#include <vector>

#include "ethosu/accelerator.h"
#include "ethosu/compiler/network.h"

// How a U85 reads a filter: the order of its weights, their formats, and the scale records.
namespace tosac::ethosu::compiler {

// What the scheduler chooses that changes a filter's bytes, besides the depth of a block.
struct WeightMode {
  int microblock_depth = 0;
  bool is_part_kernel = false;  // These three are for Unit::Convolution alone.
  bool is_fast = false;         // One stream of fixed-width codes, where MLW has one per decoder.
  bool is_sparse = false;
  bool has_48_bit_sums = false;

  auto operator<=>(const WeightMode&) const = default;
};

// How many input channels a convolution fetches at a time. No register says so.
int64_t input_block_depth(const Accelerator& npu, const Kernel& kernel, const WeightMode& mode);

// What one pass over a kernel's weights finds, so that any number of modes can be priced.
struct FilterSummary {
  int64_t weights = 0;
  int64_t zeros = 0;
  int other_values = 0;       // How many distinct ones there are besides zero.
  double bits_of_others = 0;  // The mean information in a weight that is not zero.
  bool can_be_fast = false;
  bool can_be_sparse = false;  // No more than two of each four input channels count.
};

FilterSummary summarize_filter(const Kernel& kernel);

struct WeightEstimate {
  int64_t weights = 0;  // That the decoders put out, with the padding.
  int64_t zeros = 0;    // Of those.
  int fast_bits = 0;    // 2, 4 or 8 for each weight in the fast format, or else 0.
  int64_t weight_bytes = 0;
  int64_t record_bytes = 0;

  [[nodiscard]] int64_t bytes() const { return weight_bytes + record_bytes; }
};

// For so many of the kernel's output channels as one slice. Only the zeros and the size of MLW
// streams are approximate.
WeightEstimate estimate_weights(const Accelerator& npu, const Kernel& kernel,
                                const FilterSummary& summary, const WeightMode& mode,
                                int64_t channels);

// The weights of some of a filter's outputs, with their padding, for each stream.
std::vector<std::vector<int16_t>> order_weights(const Accelerator& npu, const Kernel& kernel,
                                                const WeightMode& mode, Range outputs,
                                                int64_t block_depth);

// A record has 32 bits of bias and 31 of multiplier, or with 48-bit sums 48 and 15.
bool fits_record(int64_t bias, Scale scale, bool has_48_bit_sums);
std::vector<uint8_t> encode_records(const Filter& filter, const WeightMode& mode, Range outputs);

}  // namespace tosac::ethosu::compiler
