#pragma once

#include <string_view>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// Reads the text form of printer.h, with these short cuts for tests:
//  - A result needs no shape (`%y: int32 = ...`), and no type if the first legal one will do.
//  - A bare number is a one-element tensor of the type that its place asks for: `mul(%a, %b, 0)`.
//  - `%w = int8[4]{1,2,3,4}` names a constant. `{random 7}` fills one from seed 7, over the whole
//    range of an integer type or from -1 to 1, and `{random 7 -5 5}` from -5 to 5.
//  - An attribute left out is false, 0, the first enumerator, the first legal acc_type, a pad of 0
//    or a stride or dilation of 1.
// A syntax error throws. The graph is not verified, and shapes that cannot be inferred stay empty.
Graph parse_unverified(std::string_view text);

// Throws, and so fails the test, unless the graph is valid.
Graph parse(std::string_view text);

// One constant, such as "int8[2]{1,2}".
Tensor parse_tensor(std::string_view text);

}  // namespace tosac
