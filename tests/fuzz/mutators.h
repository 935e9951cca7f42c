#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "tests/fuzz/targets.h"

namespace tosac::fuzz {

using Random = std::minstd_rand;
using Mutator = std::function<void(std::vector<uint8_t>&)>;

// Makes one change. Most keep to `form`, and so get past the first checks of a reader; the others
// are left to `blindly`.
void mutate(std::vector<uint8_t>& input, Form form, Random& random, const Mutator& blindly);

}  // namespace tosac::fuzz
