#pragma once

#include <string>
#include <vector>

#include "converter/mlir/syntax.h"

namespace tosac::mlir {

// What a location says of one result: loc("name"("origin")), or loc("name"("model.py":3:7)).
struct Provenance {
  std::string name;
  std::string origin;
  bool names_no_line = false;  // It gives a whole file, as those of LiteRT models do.
};

// An operation with several results may have a fused location with a part for each.
Provenance read_location(const Module& module, const Attribute& location, size_t result = 0,
                         size_t result_count = 1);

enum class Side { Inputs, Outputs };

// From tf.entry_function, ml_program.identifier, tosa.tensor_name or tf_saved_model.index_path, in
// that order, or else input_0 and so on.
std::vector<std::string> port_names(const Operation& function, Side side, size_t count);

}  // namespace tosac::mlir
