#pragma once

#include "ethosu/simulator/machine.h"

namespace tosac::ethosu {

// The IFM's extent once it is upscaled and padded.
Extent padded_extent(const Kernel& k);

// The IFM without its zero point, upscaled and padded. T is int16_t or int32_t.
template <typename T>
Result<Plane<T>> read_padded_ifm(const Kernel& k, T padding, Machine& machine);

// The kernel's IFM or IFM2 without its zero point, wherever it is stored. T may be int64_t too.
template <typename T>
Result<Plane<T>> read_input(const Kernel& k, const FeatureMap& map, Machine& machine);

}  // namespace tosac::ethosu
