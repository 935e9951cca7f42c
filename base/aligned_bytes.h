#pragma once

#include "base/bytes.h"

namespace tosac {

// A flatbuffer is read in place, so one that is misaligned for its widest scalar is first copied.
inline SharedBytes aligned(const SharedBytes& bytes) {
  const bool is_aligned = reinterpret_cast<uintptr_t>(bytes.data()) % alignof(uint64_t) == 0;
  return is_aligned ? bytes : SharedBytes::copy_of(bytes.view());
}

}  // namespace tosac
