#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/accuracy.h"
#include "base/result.h"
#include "tosa/graph.h"
#include "tosa/reference/interpreter.h"

namespace tosac {

// Runs any graph on the implementation under test.
using Executor = std::function<Result<std::vector<Tensor>>(const Graph&, std::span<const Tensor>)>;

// What gave the outputs that are being judged.
struct Artifact {
  const Graph* graph = nullptr;  // With static shapes, and inputs of the same bytes as the model's.
  std::vector<std::string> skipped_passes;
};

struct ValidationOptions {
  // For an output that several operators compute through floats: the error allowed, as a share of
  // each element's magnitude or the output's typical one. The default follows the coarsest float
  // type on the way to it.
  std::optional<double> tolerance;
  std::function<void(double)> progress;  // Of the reference, from 0 to 1.
  std::optional<Artifact> artifact;      // Searched if the back end runs the model correctly.
  NodeRunner run_shader;                 // A custom shader has no reference but itself, run alone.
};

// The first operator whose result differs from the reference's.
struct Culprit {
  std::string name;     // "CONV2D 'conv1' at model.py:12"
  size_t position = 0;  // In Graph::nodes; after optimise() if the artifact is at fault.
  Comparison comparison;
  // The operator alone if it fails alone, else with as few of those before it as were found to
  // show the fault. There is none if the artifact is at fault.
  std::optional<Graph> reproducer;
  std::vector<Tensor> reproducer_inputs;
  std::vector<Tensor> reproducer_outputs;  // The right ones.
};

struct Validation {
  std::vector<Comparison> outputs;
  bool passed = true;
  std::optional<Culprit> culprit;
  std::string explanation;  // A sentence on what the search for a culprit found, if there was one.
  std::vector<std::string> shaders;  // The custom ones, whose own arithmetic nothing has checked.
};

// Compares `actual`, the outputs of an artifact, with the reference's for the same inputs. On a
// mismatch it runs parts of the graph on `executor`, if there is one, to find the culprit.
// `graph` has static shapes and the artifact's ports, so legalise one with variables first.
// A mismatch is not a failure, but outputs of the wrong count or type are.
Result<Validation> validate(const Graph& graph, std::span<const Tensor> inputs,
                            std::span<const Tensor> actual, const Executor& executor,
                            const ValidationOptions& options = {});

}  // namespace tosac
