#include "tosa/float_formats.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace tosac {
namespace {

struct Format {
  int fraction_bits;
  int min_exponent;  // Of a normal number.
  uint32_t sign;
  uint32_t nan;
  uint32_t overflow;  // The first magnitude that is not finite.
};

Format format_of(DType type) {
  const int fraction_bits = info(type).fraction_bits;
  const int exponent_bits = info(type).bits - 1 - fraction_bits;
  const uint32_t sign = 1U << (info(type).bits - 1);
  const uint32_t infinity = sign - (1U << fraction_bits);
  const bool has_infinity = type != DType::Fp8E4M3;
  return {.fraction_bits = fraction_bits,
          .min_exponent = 2 - (1 << (exponent_bits - 1)),
          .sign = sign,
          .nan = has_infinity ? infinity | 1U << (fraction_bits - 1) : sign - 1,
          .overflow = has_infinity ? infinity : sign - 1};
}

}  // namespace

double decode_float(DType type, uint32_t bits) {
  if (type == DType::Fp32) return std::bit_cast<float>(bits);
  const Format format = format_of(type);
  const uint32_t magnitude = bits & (format.sign - 1);
  double value = std::numeric_limits<double>::infinity();
  if (magnitude > format.overflow || magnitude == format.nan) {
    value = std::numeric_limits<double>::quiet_NaN();
  } else if (magnitude < format.overflow) {
    // Subnormals and the lowest binade of normal numbers have the same spacing.
    const int binade = std::max(static_cast<int>(magnitude >> format.fraction_bits) - 1, 0);
    value = std::ldexp(magnitude - (binade << format.fraction_bits),
                       binade + format.min_exponent - format.fraction_bits);
  }
  return (bits & format.sign) != 0 ? -value : value;
}

uint32_t encode_float(DType type, double value) {
  const Format format = format_of(type);
  if (std::isnan(value)) return format.nan;
  if (type == DType::Fp32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const uint32_t sign = std::signbit(value) ? format.sign : 0;
  if (std::isinf(value)) return sign | format.overflow;
  const int exponent = std::max(std::ilogb(value), format.min_exponent);
  const double steps = std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  // A fraction that rounds up to the next power of two carries into the exponent.
  const uint32_t magnitude =
      ((exponent - format.min_exponent) << format.fraction_bits) + static_cast<uint32_t>(steps);
  return sign | std::min(magnitude, format.overflow);
}

}  // namespace tosac
