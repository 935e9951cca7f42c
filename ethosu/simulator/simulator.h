#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "ethosu/executable.h"

namespace tosac::ethosu {

// Runs the command stream, one operation after another, and returns the bytes of each output.
// Inputs and outputs are dense, in the order of the executable's. It stops on a mode that is not
// covered, on an access outside a region and on a read of memory that nothing has written.
Result<std::vector<std::vector<uint8_t>>> simulate(const Executable& executable,
                                                   std::span<const Bytes> inputs);

}  // namespace tosac::ethosu
