#pragma once

#include "tosa/testing/random_graph.h"

namespace tosac::ethosu {

// A random graph that the NPU can run, with inputs. What it can run is stated here afresh, so that
// a refusal by the compiler is a failure.
RandomGraph random_network(uint64_t seed, bool is_for_u85);

}  // namespace tosac::ethosu
