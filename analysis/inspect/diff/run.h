#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/diff/quantisation.h"
#include "base/result.h"

namespace tosac::diff {

struct Diff;

// What is left between two tensors once the integers of one are mapped onto the other.
struct FittedError {
  bool maps_b = true;        // Or else A's integers are mapped onto B's values.
  bool is_rescaled = false;  // They first took the per-channel scales of the RESCALE that follows.
  Affine map;
  double relative_rms = 0;  // As a share of the other's standard deviation: 1 if unrelated.
  double max_error = 0;
};

struct DirectError {
  int64_t mismatches = 0;
  double relative_rms = 0;  // As a share of A's values.
  double max_error = 0;
};

// Between the results of matched operators, or between matched outputs. It has neither error if
// the shapes differ.
struct TensorError {
  size_t a = 0;  // The operators or the outputs.
  size_t b = 0;
  int64_t elements = 0;
  std::optional<DirectError> direct;  // For floats, or for integers of one type.
  std::optional<FittedError> fitted;  // For integers that may have another scale.

  [[nodiscard]] bool is_identical() const { return direct && direct->mismatches == 0; }
  // After the fit, if there is one.
  [[nodiscard]] std::optional<double> relative_rms() const {
    if (fitted) return fitted->relative_rms;
    return direct.transform([](const DirectError& error) { return error.relative_rms; });
  }
};

struct Run {
  // Floats and integers never agree exactly, so they part where more than this is left.
  static constexpr double kParting = 0.1;

  std::optional<uint64_t> seed;     // Of random inputs.
  std::vector<std::string> inputs;  // How each one that needed it was made to serve both models.
  std::vector<TensorError> layers;  // In A's order. Only TOSA graphs show theirs.
  std::vector<TensorError> outputs;
  std::optional<size_t> first_parting;  // One of the layers.
};

struct RunOptions {
  // Inputs that are absent are made from the other model's, or else from random data.
  std::optional<std::vector<Tensor>> inputs_a;
  std::optional<std::vector<Tensor>> inputs_b;
  uint64_t seed = 0;
  std::function<void(double)> progress;
};

// Runs graphs on the reference and command streams in the simulator, and sets `diff.run`. Of two
// programs it runs each pair of delegates, on random data.
Result<> run_both(Diff& diff, const RunOptions& options);

}  // namespace tosac::diff
