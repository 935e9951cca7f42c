#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

namespace tosac::ethosu {

// The weights, each within +-255, of a compressed weight stream. More than `max_count` is an error.
Result<std::vector<int16_t>> decode_mlw(Bytes stream, size_t max_count);

}  // namespace tosac::ethosu
