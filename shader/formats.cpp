#include "shader/formats.h"

#include <algorithm>

#include "base/result.h"

namespace tosac::shader {
namespace {

using enum DType;
using enum spv::ImageFormat;

// The first row of each element type is its plain format.
constexpr Format kFormats[] = {
    {"R8_SINT", 14, Int8, 1, R8i},
    {"R8_UINT", 13, Int8, 1, R8ui},
    {"R8_UNORM", 9, Int8, 1, R8},
    {"R8_SNORM", 10, Int8, 1, R8Snorm},
    {"R8G8_SINT", 21, Int8, 2, Rg8i},
    {"R8G8_UINT", 20, Int8, 2, Rg8ui},
    {"R8G8_UNORM", 16, Int8, 2, Rg8},
    {"R8G8_SNORM", 17, Int8, 2, Rg8Snorm},
    {"R8G8B8A8_SINT", 42, Int8, 4, Rgba8i},
    {"R8G8B8A8_UINT", 41, Int8, 4, Rgba8ui},
    {"R8G8B8A8_UNORM", 37, Int8, 4, Rgba8},
    {"R8G8B8A8_SNORM", 38, Int8, 4, Rgba8Snorm},
    {"R8G8B8A8_SRGB", 43, Int8, 4},
    {"B8G8R8A8_UNORM", 44, Int8, 4},
    {"B8G8R8A8_SRGB", 50, Int8, 4},
    {"R16_SINT", 75, Int16, 1, R16i},
    {"R16_UINT", 74, Int16, 1, R16ui},
    {"R16_UNORM", 70, Int16, 1, R16},
    {"R16_SNORM", 71, Int16, 1, R16Snorm},
    {"R16_SFLOAT", 76, Fp16, 1, R16f},
    {"R16G16_SINT", 82, Int16, 2, Rg16i},
    {"R16G16_UINT", 81, Int16, 2, Rg16ui},
    {"R16G16_UNORM", 77, Int16, 2, Rg16},
    {"R16G16_SNORM", 78, Int16, 2, Rg16Snorm},
    {"R16G16_SFLOAT", 83, Fp16, 2, Rg16f},
    {"R16G16B16A16_SINT", 96, Int16, 4, Rgba16i},
    {"R16G16B16A16_UINT", 95, Int16, 4, Rgba16ui},
    {"R16G16B16A16_UNORM", 91, Int16, 4, Rgba16},
    {"R16G16B16A16_SNORM", 92, Int16, 4, Rgba16Snorm},
    {"R16G16B16A16_SFLOAT", 97, Fp16, 4, Rgba16f},
    {"R32_SINT", 99, Int32, 1, R32i},
    {"R32_UINT", 98, Int32, 1, R32ui},
    {"R32_SFLOAT", 100, Fp32, 1, R32f},
    {"R32G32_SINT", 102, Int32, 2, Rg32i},
    {"R32G32_UINT", 101, Int32, 2, Rg32ui},
    {"R32G32_SFLOAT", 103, Fp32, 2, Rg32f},
    {"R32G32B32_SINT", 105, Int32, 3},
    {"R32G32B32_UINT", 104, Int32, 3},
    {"R32G32B32_SFLOAT", 106, Fp32, 3},
    {"R32G32B32A32_SINT", 108, Int32, 4, Rgba32i},
    {"R32G32B32A32_UINT", 107, Int32, 4, Rgba32ui},
    {"R32G32B32A32_SFLOAT", 109, Fp32, 4, Rgba32f},
    {"R64_SINT", 111, Int48, 1, R64i},
    {"A2B10G10R10_UNORM_PACK32", 64, Int32, 1, Rgb10A2},
    {"A2B10G10R10_UINT_PACK32", 68, Int32, 1, Rgb10a2ui},
    {"B10G11R11_UFLOAT_PACK32", 122, Int32, 1, R11fG11fB10f},
    {"R8_BOOL_ARM", 1000460000, Bool, 1},
    {"R16_SFLOAT_FPENCODING_BFLOAT16_ARM", 1000460001, Bf16, 1},
    {"R8_SFLOAT_FPENCODING_FLOAT8E4M3_ARM", 1000460002, Fp8E4M3, 1},
    {"R8_SFLOAT_FPENCODING_FLOAT8E5M2_ARM", 1000460003, Fp8E5M2, 1},
};

}  // namespace

std::span<const Format> formats() { return kFormats; }

const Format* find_format(uint32_t value) {
  const Format* row = std::ranges::find(kFormats, value, &Format::value);
  return row == std::end(kFormats) ? nullptr : row;
}

const Format& element_format(DType dtype) {
  const Format* row = std::ranges::find(kFormats, dtype == Int4 ? Int8 : dtype, &Format::dtype);
  CHECK(row != std::end(kFormats));
  return *row;
}

}  // namespace tosac::shader
