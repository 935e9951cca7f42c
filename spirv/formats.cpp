#include "spirv/formats.h"

#include <algorithm>

#include "base/result.h"

namespace tosac::spirv {
namespace {

struct Format {
  DType dtype;
  uint32_t plain;
  uint32_t without_sign = plain;
};

constexpr Format kFormats[] = {
    {DType::Bool, 1000460000},     // R8_BOOL_ARM
    {DType::Int8, 14, 13},         // R8_SINT, R8_UINT
    {DType::Int4, 14},             // Widened, so it reads back as int8.
    {DType::Int16, 75, 74},        // R16_SINT, R16_UINT
    {DType::Int32, 99, 98},        // R32_SINT, R32_UINT
    {DType::Int48, 111},           // R64_SINT
    {DType::Fp16, 76},             // R16_SFLOAT
    {DType::Fp32, 100},            // R32_SFLOAT
    {DType::Bf16, 1000460001},     // R16_SFLOAT_FPENCODING_BFLOAT16_ARM
    {DType::Fp8E4M3, 1000460002},  // R8_SFLOAT_FPENCODING_FLOAT8E4M3_ARM
    {DType::Fp8E5M2, 1000460003},  // R8_SFLOAT_FPENCODING_FLOAT8E5M2_ARM
};

}  // namespace

uint32_t format_of(DType dtype, bool is_unsigned) {
  const Format* row = std::ranges::find(kFormats, dtype, &Format::dtype);
  CHECK(row != std::end(kFormats));
  return is_unsigned ? row->without_sign : row->plain;
}

}  // namespace tosac::spirv
