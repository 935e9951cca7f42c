// Vulkan's own functions are allowed more error than TOSA's, and leave special values undefined.
// These need float.glsl.

float with_sign_of(float magnitude, float source) {
  return intBitsToFloat(floatBitsToInt(magnitude) | (floatBitsToInt(source) & (1 << 31)));
}

float power_of_two(int exponent) { return intBitsToFloat((exponent + 127) << 23); }

// ln 2 and pi in two parts. The first has few bits, so that small multiples of it are exact.
const vec2 kLn2 = vec2(0.693145751953125, 1.42860682e-6);
const vec2 kPi = vec2(3.140625, 9.67653590e-4);

float tosa_exp(float x) {
  float bounded = clamp(x, -105.0, 89.0);
  float n = roundEven(bounded * 1.44269504);
  precise float r = (bounded - n * kLn2.x) - n * kLn2.y;
  float tail = 1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0 + r * (1.0 / 5040.0)));
  precise float series = 1.0 + (r + r * r * (0.5 + r * (1.0 / 6.0 + r * tail)));
  // This leaves n in the low bits. Lavapipe converts with int() one lane at a time.
  precise float biased = n + 12582912.0;
  int exponent = floatBitsToInt(biased) - 0x4B400000;
  // Two steps, as 2^n itself may not be a normal number.
  precise float result = series * power_of_two(exponent >> 1) * power_of_two((exponent + 1) >> 1);
  return is_nan(x) ? x : result;
}

float tosa_log(float x) {
  int bits = floatBitsToInt(x);
  bool subnormal = bits < (1 << 23);
  int normal = subnormal ? floatBitsToInt(float(bits)) : bits;
  // x = m * 2^e, with m within a factor of sqrt(2) of 1.
  int e = (normal - 0x3F3504F3) >> 23;
  float m = intBitsToFloat(normal - (e << 23));
  float n = float(subnormal ? e - 149 : e);
  float s = (m - 1.0) / (m + 1.0);
  float q = s * s;
  float tail = q * (2.0 / 3.0 + q * (2.0 / 5.0 + q * (2.0 / 7.0 + q * (2.0 / 9.0))));
  precise float result = n * kLn2.x + (2.0 * s + (s * tail + n * kLn2.y));
  if ((bits << 1) == 0) return intBitsToFloat(kInfinityBits | (1 << 31));
  return bits < 0 ? intBitsToFloat(kNanBits) : bits >= kInfinityBits ? x : result;
}

float tosa_pow(float x, float y) { return x == 0.0 ? 0.0 : tosa_exp(y * tosa_log(x)); }

float tosa_reciprocal(float x) { return 1.0 / x; }

float tosa_rsqrt(float x) {
  if ((floatBitsToInt(x) & kInfinityBits) == 0) return with_sign_of(intBitsToFloat(kInfinityBits), x);
  return x < 0.0 ? intBitsToFloat(kNanBits) : inversesqrt(x);
}

float tosa_sigmoid(float x) {
  float small = tosa_exp(-abs(x));
  return (x < 0.0 ? small : 1.0) / (1.0 + small);
}

float tosa_tanh(float x) {
  float q = x * x;
  float series = 1.0 + q * (-1.0 / 3.0 + q * (2.0 / 15.0 + q * (-17.0 / 315.0 + q * 62.0 / 2835.0)));
  float small = tosa_exp(-2.0 * abs(x));
  return with_sign_of(abs(x) < 0.25 ? abs(x) * series : (1.0 - small) / (1.0 + small), x);
}

float tosa_erf(float x) {
  // Below 1, the Taylor series less its first term.
  float q = x * x;
  float high = -1.0 / 1320.0 + q * (1.0 / 9360.0 + q * (-1.0 / 75600.0 + q * (1.0 / 685440.0 +
               q * (-1.0 / 6894720.0 + q * (1.0 / 76204800.0)))));
  float tail = q * (-1.0 / 3.0 + q * (0.1 + q * (-1.0 / 42.0 + q * (1.0 / 216.0 + q * high))));
  // The sum is the more accurate, but its second term would flush to zero for the smallest x.
  precise float excess = 0.128379167 + 1.12837917 * tail;
  precise float near = abs(x) < 1e-30 ? abs(x) * 1.12837917 : abs(x) + abs(x) * excess;
  // From 1 to 4, a least-squares fit of erfc(x) * exp(x^2) in t. Past 4 the result rounds to 1.
  const float kFit[] = {-0.021610681, -0.223560851, 0.0591400896, 0.63185335, 0.966634694, 0.85437161, 0.255395676};
  float t = 1.0 / (1.0 + 0.5 * min(abs(x), 4.0)) - 0.5;
  float fit = kFit[3] + t * (kFit[2] + t * (kFit[1] + t * kFit[0]));
  fit = kFit[6] + t * (kFit[5] + t * (kFit[4] + t * fit));
  return with_sign_of(abs(x) < 1.0 ? near : 1.0 - fit * tosa_exp(-q), x);
}

// sin(x + phase * pi)
float shifted_sine(float x, float phase) {
  float turns = roundEven(x * 0.318309886 + phase);
  precise float reduced = (x - (turns - phase) * kPi.x) - (turns - phase) * kPi.y;
  float r = clamp(reduced, -1.6, 1.6);
  float q = r * r;
  float tail = -1.0 / 5040.0 + q * (1.0 / 362880.0 + q * (-1.0 / 39916800.0 + q / 6227020800.0));
  float sine = clamp(r * (1.0 + q * (-1.0 / 6.0 + q * (1.0 / 120.0 + q * tail))), -1.0, 1.0);
  if ((floatBitsToInt(x) & kInfinityBits) == kInfinityBits) return intBitsToFloat(kNanBits);
  return fract(turns * 0.5) == 0.0 ? sine : -sine;
}

float tosa_sin(float x) { return x == 0.0 ? x : shifted_sine(x, 0.0); }
float tosa_cos(float x) { return x == 0.0 ? 1.0 : shifted_sine(x, 0.5); }
