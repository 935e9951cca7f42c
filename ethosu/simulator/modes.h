#pragma once

#include <string>
#include <vector>

#include "ethosu/simulator/program.h"

// A mode is a combination of register fields that the hardware treats as one, such as
// "CONV from 8 to 16 bits". Those in covered_modes.txt and, for the U85, covered_u85_modes.txt have
// been proved on Vela's streams.
namespace tosac::ethosu {

std::vector<std::string> modes_of(const Operation& operation, const Accelerator& accelerator);

// Names the first operation that has a mode that is not covered.
Result<> check_modes(const Program& program);

}  // namespace tosac::ethosu
