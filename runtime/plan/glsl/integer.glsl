// Integer arithmetic with 32-bit types only. A wide value is an ivec2 of its low and high words.

int pack_bytes(int a, int b, int c, int d) {
  return (a & 0xFF) | ((b & 0xFF) << 8) | ((c & 0xFF) << 16) | (d << 24);
}

int pack_halves(int a, int b) { return (a & 0xFFFF) | (b << 16); }

// For devices without the packed dot product.
int dot_bytes(int a, int b) {
  return bitfieldExtract(a, 0, 8) * bitfieldExtract(b, 0, 8) +
         bitfieldExtract(a, 8, 8) * bitfieldExtract(b, 8, 8) +
         bitfieldExtract(a, 16, 8) * bitfieldExtract(b, 16, 8) + (a >> 24) * (b >> 24);
}

int shift_right_unsigned(int value, int count) { return int(uint(value) >> count); }

int leading_zeros(int value) { return 31 - findMSB(uint(value)); }

// Truncates. It divides magnitudes, so that no divisor can trap in a software driver.
int divide(int a, int b) {
  int quotient = int(uint(abs(a)) / max(uint(abs(b)), 1u));
  return (a ^ b) < 0 ? -quotient : quotient;
}

ivec2 widen(int value) { return ivec2(value, value >> 31); }

ivec2 add_wide(ivec2 a, ivec2 b) {
  int low = a.x + b.x;
  return ivec2(low, a.y + b.y + int(uint(low) < uint(a.x)));
}

ivec2 multiply_wide(int a, int b) {
  ivec2 product;
  imulExtended(a, b, product.y, product.x);
  return product;
}

int multiply_high(int a, int b) { return multiply_wide(a, b).y; }

// The low 64 bits of a wide value times a non-negative factor.
ivec2 scale_wide(ivec2 value, int factor) {
  uint high, low;
  umulExtended(uint(value.x), uint(factor), high, low);
  return ivec2(low, int(high) + value.y * factor);
}

// The low word of value / 2^shift, rounded half up, for 0 <= shift <= 63.
int round_wide(ivec2 value, int shift) {
  int bit = shift > 0 ? 1 << ((shift - 1) & 31) : 0;
  value = add_wide(value, shift > 32 ? ivec2(0, bit) : ivec2(bit, 0));
  int count = shift & 31;
  return shift >= 32 ? value.y >> count
                     : shift_right_unsigned(value.x, count) | ((value.y << 1) << (31 - count));
}

// As round_wide, for 32 <= shift <= 62 and a product of two 32-bit values. Any other shift
// must still give some one value, as an undefined one could slip through a clamp into an index.
int round_product(ivec2 product, int shift) {
  int halves = (product.y << 1) | shift_right_unsigned(product.x, 31);
  return ((halves >> (shift & 31)) + 1) >> 1;
}
