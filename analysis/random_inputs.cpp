#include "analysis/random_inputs.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_map>

#include "analysis/input_ranges.h"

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

// The standard distributions differ from library to library, so these use the raw bits.
Tensor draw_reals(std::mt19937_64& bits, const TensorType& type, const Range& range) {
  std::vector<double> values(type.element_count());
  for (double& value : values) {
    value =
        std::fma(static_cast<double>(bits() >> 11) * 0x1p-53, range.high - range.low, range.low);
  }
  return real_tensor(type, values);
}

Tensor draw_integers(std::mt19937_64& bits, const TensorType& type, const Range& range) {
  const auto low = static_cast<int64_t>(range.low);
  const auto count = static_cast<int64_t>(range.high) - low + 1;
  std::vector<int64_t> values(type.element_count());
  std::unordered_map<int64_t, int64_t> swapped;  // A Fisher-Yates shuffle, of only what it touches.
  for (int64_t i = 0; i < std::ssize(values); ++i) {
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
    values[i] = low + choice;
  }
  return integer_tensor(type, values);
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
