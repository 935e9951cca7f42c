#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/diff/changes.h"

namespace tosac::diff {

// How well a layer's integer weights stand for its float ones.
struct WeightFit {
  size_t float_operator = 0;
  size_t integer_operator = 0;
  bool is_per_channel = false;  // As the RESCALE after it shows.
  std::vector<double> scales;   // Those of least squared error: one, or one per channel.
  double relative_rms = 0;      // What error is left, as a share of the float weights.
};

struct Footprint {
  std::map<std::string, int64_t> tensors;  // Operators' results, by element type.
  std::map<std::string, int64_t> weights;  // Layers' weights, likewise.
  int64_t weight_bytes = 0;                // With the biases.
  int64_t largest_activation_bytes = 0;    // But for sums that only a RESCALE reads.
};

// What lies between a float model and an integer one.
struct Quantisation {
  // Above this error, integers are not a rounding of the floats.
  static constexpr double kUnrelated = 0.5;

  bool is_a_float = true;
  Footprint of_float;
  Footprint of_integer;
  int64_t operators = 0;        // Matched ones that went from floats to integers,
  int64_t float_operators = 0;  // and those that stayed in floats.
  // The RESCALEs that were added, by their purpose.
  int64_t narrowing_rescales = 0;
  int64_t widening_rescales = 0;
  int64_t other_rescales = 0;
  int64_t folded_clamps = 0;  // Those whose work the saturation of a RESCALE has taken over.
  std::vector<WeightFit> layers;

  [[nodiscard]] double median_error() const;  // Of at least one layer.
};

// Nothing unless matched operators went from floats to integers, and none the other way.
std::optional<Quantisation> find_quantisation(const Outline& a, const Outline& b,
                                              const Matching& matching);

// real = scale * (integer - zero_point)
struct Affine {
  double scale = 1;
  double zero_point = 0;
};

// TOSA does not record what an integer input stands for. Its zero point shows in the first operator
// that takes one, and its scale in the ratio of the first layer's biases to the float model's.
struct InputMeaning {
  std::optional<double> scale;
  std::optional<double> zero_point;
};

InputMeaning infer_input(const Outline& of_float, const Outline& of_integer,
                         std::span<const WeightFit> layers, size_t input);

// Per activation: the scales of the RESCALE that reads it, or null.
std::vector<const std::vector<double>*> scales_after(const Outline& outline);

}  // namespace tosac::diff
