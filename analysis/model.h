#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

struct Model {
  Graph graph;  // Verified. It may have unknown dimensions.
  // The VGF file that `graph` came from, for as long as its shapes are the file's own.
  std::optional<SharedBytes> vgf;
  std::vector<std::string> warnings;
};

// Reads TOSA as a flatbuffer, JSON or MLIR text, or a VGF, recognised by content. For other files
// the error says what they are.
Result<Model> load_model(const SharedBytes& bytes);
Result<Model> load_model(const std::string& path);

std::vector<Shape> input_shapes(const Graph& graph);

// Fixes unknown dimensions, or infers the model again at another size. It takes one shape per
// input. A failure leaves the model as it was.
Result<> set_input_shapes(Model& model, std::span<const Shape> shapes);

// Fails, naming the port, if a dimension is still unknown.
Result<> require_static(const Graph& graph);

}  // namespace tosac
