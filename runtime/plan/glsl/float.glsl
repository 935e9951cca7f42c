// Floating-point operations whose rounding and special values TOSA fixes. Vulkan lets a compiler
// assume that there is no NaN, so those are found from the bits.

const int kInfinityBits = 0x7F800000;
const int kNanBits = 0x7FC00000;

bool is_nan(float value) { return (floatBitsToInt(value) & 0x7FFFFFFF) > kInfinityBits; }

float add_exact(float a, float b) {
  precise float sum = a + b;
  return sum;
}

float subtract_exact(float a, float b) {
  precise float difference = a - b;
  return difference;
}

float multiply_exact(float a, float b) {
  precise float product = a * b;
  return product;
}

float max_propagating_nan(float a, float b) { return is_nan(a) || (!is_nan(b) && a >= b) ? a : b; }
float min_propagating_nan(float a, float b) { return is_nan(a) || (!is_nan(b) && a < b) ? a : b; }
float max_ignoring_nan(float a, float b) { return is_nan(b) || (!is_nan(a) && a >= b) ? a : b; }
float min_ignoring_nan(float a, float b) { return is_nan(b) || (!is_nan(a) && a < b) ? a : b; }

// Rounds to nearest, ties to even, which packHalf2x16 need not do. `overflow` is the first
// magnitude that is not finite. The sign bit is left to the caller.
int encode_magnitude(float value, int fraction_bits, int bias, int overflow, int nan) {
  int magnitude = floatBitsToInt(value) & 0x7FFFFFFF;
  int exponent = max(magnitude >> 23, 1);
  int min_exponent = 128 - bias;
  int rebiased = magnitude - ((min(exponent, min_exponent) - 1) << 23);
  int dropped = min(23 - fraction_bits + max(min_exponent - exponent, 0), 25);
  int rounded = (rebiased + (1 << (dropped - 1)) - 1 + ((rebiased >> dropped) & 1)) >> dropped;
  return mix(min(rounded, overflow), nan, magnitude > kInfinityBits);
}

int sign_at(float value, int bit) { return (floatBitsToInt(value) >> 31) & (1 << bit); }

int encode_fp16(float v) { return sign_at(v, 15) | encode_magnitude(v, 10, 15, 0x7C00, 0x7E00); }
int encode_bf16(float v) { return sign_at(v, 15) | encode_magnitude(v, 7, 127, 0x7F80, 0x7FC0); }
int encode_fp8e4m3(float v) { return sign_at(v, 7) | encode_magnitude(v, 3, 7, 0x7F, 0x7F); }
int encode_fp8e5m2(float v) { return sign_at(v, 7) | encode_magnitude(v, 2, 15, 0x7C, 0x7E); }

// Unlike the wider types, fp8 must keep its subnormals. A contraction has hundreds of these, and
// SwiftShader would take many minutes to compile the branches of ?: in each.
float decode_fp8(int bits, int fraction_bits, int bias, int overflow, int first_nan) {
  int magnitude = bits & 0x7F;
  float spacing = intBitsToFloat((128 - bias - fraction_bits) << 23);
  int wide = mix((magnitude << (23 - fraction_bits)) + ((127 - bias) << 23),
                 floatBitsToInt(float(magnitude) * spacing), magnitude < (1 << fraction_bits));
  wide = mix(mix(wide, kInfinityBits, magnitude == overflow), kNanBits, magnitude >= first_nan);
  return intBitsToFloat(wide | ((bits & 0x80) << 24));
}

float decode_fp16(int bits) { return unpackHalf2x16(uint(bits)).x; }
float decode_bf16(int bits) { return intBitsToFloat(bits << 16); }
float decode_fp8e4m3(int bits) { return decode_fp8(bits, 3, 7, 0x7F, 0x7F); }
float decode_fp8e5m2(int bits) { return decode_fp8(bits, 2, 15, 0x7C, 0x7D); }

// Rounds to odd where fp32 is too narrow, so that a second rounding to 16 bits is still right.
float to_float_sticky(int value) {
  bool exact = value >= -(1 << 24) && value <= (1 << 24);
  return float(exact || (value & 0xFF) == 0 ? value : (value & ~0xFF) | 0x100);
}

int to_int_saturating(float value) {
  int rounded = int(roundEven(clamp(value, -2147483648.0, 2147483520.0)));
  return is_nan(value) ? 0 : value >= 2147483648.0 ? 0x7FFFFFFF : rounded;
}
