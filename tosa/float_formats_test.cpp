#include "tosa/float_formats.h"

#include <gtest/gtest.h>

#include <cmath>

namespace tosac {
namespace {

TEST(FloatFormats, EveryNarrowValueRoundTrips) {
  for (const DType type : {DType::Fp16, DType::Bf16, DType::Fp8E4M3, DType::Fp8E5M2}) {
    for (uint32_t bits = 0; bits < 1U << info(type).bits; ++bits) {
      const double value = decode_float(type, bits);
      if (std::isnan(value)) continue;
      ASSERT_EQ(encode_float(type, value), bits) << info(type).name;
    }
  }
}

TEST(FloatFormats, KnownValues) {
  EXPECT_EQ(decode_float(DType::Fp16, 0x7BFF), 65504.0);
  EXPECT_EQ(decode_float(DType::Fp16, 1), 0x1p-24);
  EXPECT_EQ(decode_float(DType::Bf16, 0xBFC0), -1.5);
  EXPECT_EQ(decode_float(DType::Fp8E4M3, 0x7E), 448.0);
  EXPECT_EQ(decode_float(DType::Fp8E5M2, 0x7B), 57344.0);
}

TEST(FloatFormats, TiesGoToEvenAndOverflowDoesNotSaturate) {
  EXPECT_EQ(encode_float(DType::Fp16, 2049), encode_float(DType::Fp16, 2048));
  EXPECT_EQ(encode_float(DType::Fp16, 2051), encode_float(DType::Fp16, 2052));
  EXPECT_EQ(encode_float(DType::Fp16, 65520), 0x7C00U);
  EXPECT_EQ(encode_float(DType::Fp8E4M3, 464), 0x7EU);
  EXPECT_EQ(encode_float(DType::Fp8E4M3, 465), 0x7FU);
}

}  // namespace
}  // namespace tosac
