#include "analysis/random_inputs.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <unordered_map>

#include "analysis/input_ranges.h"
#include "tosa/float_formats.h"

namespace tosac {
namespace {

// Narrows a range to the values that are drawn for this type.
Range drawn_range(Range range, DType dtype) {
  if (is_float(dtype)) return range.reason.empty() ? Range{-1, 1} : range;
  // TOSA's int4 has no -8.
  const double lowest = dtype == DType::Int4 ? -7 : min_value(dtype);
  range.low = std::clamp<double>(std::ceil(range.low), lowest, max_value(dtype)) + 0.0;
  range.high = std::clamp<double>(std::floor(range.high), range.low, max_value(dtype));
  range.nonzero &= range.low < 0 || range.high > 0;
  range.distinct_run = std::min<double>(range.distinct_run, range.high - range.low + 1);
  return range;
}

// `element` gives the bits of each in turn. An input may be large, so no wider copy of it is made.
template <typename Element>
Tensor generate(const TensorType& type, const Element& element) {
  const size_t size = size_bytes(type.dtype);
  std::vector<uint8_t> bytes(type.size_bytes());
  for (size_t i = 0; i * size < bytes.size(); ++i) {
    const int64_t bits = element(i);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return {type, SharedBytes(std::move(bytes))};
}

// The standard distributions differ from library to library, so these use the raw bits.
Tensor draw_reals(std::mt19937_64& bits, const TensorType& type, const Range& range) {
  return generate(type, [&](int64_t /*index*/) {
    const double share = static_cast<double>(bits() >> 11) * 0x1p-53;
    return encode_float(type.dtype, std::fma(share, range.high - range.low, range.low));
  });
}

Tensor draw_integers(std::mt19937_64& bits, const TensorType& type, const Range& range) {
  const auto low = static_cast<int64_t>(range.low);
  const auto count = static_cast<int64_t>(range.high) - low + 1;
  std::unordered_map<int64_t, int64_t> swapped;  // A Fisher-Yates shuffle, of only what it touches.
  return generate(type, [&](int64_t i) {
    const int64_t taken = i % range.distinct_run;
    int64_t choice = 0;
    do {
      choice = taken + static_cast<int64_t>(bits() % (count - taken));
    } while (range.nonzero && range.distinct_run == 1 && low + choice == 0);
    if (range.distinct_run > 1) {
      if (taken == 0) swapped.clear();
      const int64_t first = swapped.try_emplace(taken, taken).first->second;
      choice = std::exchange(swapped.try_emplace(choice, choice).first->second, first);
    }
    return low + choice;
  });
}

std::string describe(const Range& range) {
  std::string text = fmt::format("uniform from {:.15g} to {:.15g}", range.low, range.high);
  if (range.nonzero) text += ", never 0";
  if (range.distinct_run > 1) text += ", without repeats";
  return range.reason.empty() ? text : fmt::format("{} ({})", text, range.reason);
}

}  // namespace

RandomInputs random_inputs(const Graph& graph, uint64_t seed) {
  std::mt19937_64 bits(seed);
  const std::vector<Range> ranges = input_ranges(graph);
  RandomInputs inputs;
  for (size_t i = 0; i < ranges.size(); ++i) {
    const TensorType& type = graph.type(graph.inputs[i].value);
    CHECK(is_static(type.shape));
    const Range range = drawn_range(ranges[i], type.dtype);
    inputs.tensors.push_back(
        (is_float(type.dtype) ? draw_reals : draw_integers)(bits, type, range));
    inputs.descriptions.push_back(describe(range));
  }
  return inputs;
}

}  // namespace tosac
