#pragma once

#include "tosa/testing/random_builder.h"

// The pieces of random_graph(), for generators with other aims.
namespace tosac::random_steps {

RandomBuilder::Step any_step(RandomBuilder& b);

// Scales x to about fill `to`, or half the bits of int32.
ValueId rescale(RandomBuilder& b, ValueId x, DType to);
// What usually follows an operator that widens.
ValueId requantise(RandomBuilder& b, ValueId x);
// x as it is if it has one of these types, and otherwise converted to one.
ValueId as(RandomBuilder& b, ValueId x, std::initializer_list<DType> types);
ValueId with_rank(RandomBuilder& b, ValueId x, int rank);
ValueId clamp(RandomBuilder& b, ValueId x);

}  // namespace tosac::random_steps
