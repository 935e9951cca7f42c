#pragma once

#include <optional>

#include "base/result.h"
#include "shader/description.h"
#include "shader/module.h"
#include "shader/reflection.h"
#include "tosa/graph.h"

namespace tosac::shader {

// A shader whose code agrees with its operator's bindings and tensors.
struct Compiled {
  Description description;  // Its push constants are as large as the code needs.
  Module module;
  Reflection reflection;
};

// An operand or a result.
struct BoundValue {
  bool is_output = false;
  size_t position = 0;
  ValueId value;
  Binding binding;
};

std::string format_as(const BoundValue& bound);  // "output 0"

// What a shader reaches at `location`. Of an input and an output that share it, the output.
std::optional<BoundValue> bound_at(const NodeView& node, const Description& description,
                                   Location location);

// Refuses a placeholder, and HLSL.
Result<Compiled> compile(const NodeView& node, Description description);

// Moves everything to descriptor set 0, numbering the inputs and then the outputs from 0.
void use_one_set(Compiled& shader);

}  // namespace tosac::shader
