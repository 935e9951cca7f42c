#include "ethosu/compiler/instructions.h"

namespace tosac::ethosu::compiler {

void CommandWriter::set(uint16_t reg, int64_t value, uint16_t parameter_mask) {
  // Registers with a payload are numbered from 0, and the others from 0x100.
  if (std::exchange(values_.at(reg & ~kHasPayload), value) == value) return;
  if ((reg & kHasPayload) == 0) {
    CHECK(value >= INT16_MIN && value <= UINT16_MAX);
    return start(reg, static_cast<uint16_t>(value));
  }
  // The parameter holds the top of a 40-bit address or stride, unless it has fields of its own.
  start(reg, static_cast<uint16_t>(value >> 32) & parameter_mask);
  words.push_back(static_cast<uint32_t>(value));
}

}  // namespace tosac::ethosu::compiler
