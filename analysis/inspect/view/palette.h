#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/inspect/colouring.h"
#include "analysis/inspect/view/diagram.h"

namespace tosac::inspect {

// Those that always have the same colour. Others take turns with the colours.
namespace category {
inline constexpr std::string_view kContraction = "convolution, matrix product";
inline constexpr std::string_view kConversion = "rescale, cast";
inline constexpr std::string_view kActivation = "activation";
inline constexpr std::string_view kElementwise = "arithmetic, logic";
inline constexpr std::string_view kReduction = "pooling, reduction";
inline constexpr std::string_view kMovement = "data movement";
inline constexpr std::string_view kDelegate = "delegate";
inline constexpr std::string_view kOther = "other";
inline constexpr std::string_view kNpu = "NPU";
inline constexpr std::string_view kGpu = "GPU";
inline constexpr std::string_view kCpu = "CPU";
inline constexpr std::string_view kRefused = "cannot run";
inline constexpr std::string_view kRemoved = "optimised away";
inline constexpr std::string_view kFused = "fused";
inline constexpr std::string_view kFree = "free";
inline constexpr std::string_view kNoKernel = "no kernel";
}  // namespace category

struct Swatch {
  std::string label;
  uint32_t fill = 0;  // 0xRRGGBB
  size_t count = 0;   // Of its operators.
  bool is_listed = true;

  [[nodiscard]] uint32_t ink() const;  // Black or white, whichever reads better on it.
};

// A colouring with its colours chosen. Its text is printable.
struct Painting {
  std::vector<Swatch> swatches;   // In the legend's order.
  std::vector<size_t> swatch_of;  // Per operator.
  // Per operator, its colour in words, for those who cannot tell the colours apart.
  std::vector<std::string> badges;
};

Painting paint(const Colouring& colouring, const Diagram& diagram);

// "12,345 cycles" or "0.123 ms"
std::string amount_text(double amount, std::string_view unit);

}  // namespace tosac::inspect
