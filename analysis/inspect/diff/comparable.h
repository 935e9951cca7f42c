#pragma once

#include <string_view>

#include "analysis/inspect/outline.h"
#include "pte/program.h"

namespace tosac::diff {

using inspect::Activation;
using inspect::Operator;
using inspect::Outline;
using inspect::Property;

// What a difference is one of.
enum class Aspect { Structure, Weights, Quantisation, Constants };

std::string_view format_as(Aspect aspect);

// The limits of an int8 or int16 CLAMP follow from its scale, so they count as quantisation.
Aspect aspect_of(const Outline& outline, const Operator& op, const Property& property);

bool is_commutative(const Operator& op);

// Null if it has none of that name.
const Property* find_property(const Operator& op, std::string_view name);

// outline_of(), with all else that decides a graph's results, and nothing that depends on a name:
// variables and constant outputs are operators, and a region's operators say what it returns.
// Weights that reach a layer through RESHAPE or TRANSPOSE are properties of that layer.
Outline comparable_outline(const Graph& graph);
// Its constant outputs are operators after the calls, and its delegates have no compile specs.
Outline comparable_outline(const pte::Method& method);

}  // namespace tosac::diff
