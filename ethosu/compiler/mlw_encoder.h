#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tosac::ethosu {

// Compresses weights of -255 to 255, given in the order in which the NPU reads them, into one MLW
// stream. Its size is a multiple of 16 bytes. Any thread may call this.
std::vector<uint8_t> encode_mlw(std::span<const int16_t> weights);

}  // namespace tosac::ethosu
