#pragma once

namespace tosac::ethosu {

// The fewest cycles within the memory budget, or the least memory.
enum class Goal { Performance, Size };

}  // namespace tosac::ethosu
