#pragma once

namespace tosac {

// What a reader takes, and leaves for verify() to refuse. It is far past any valid rank, yet short
// enough to print.
inline constexpr int kMaxDeclaredRank = 64;

}  // namespace tosac
