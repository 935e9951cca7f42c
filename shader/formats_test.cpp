#include "shader/formats.h"

#include <gtest/gtest.h>
#include <vulkan/vulkan_core.h>

#include <map>

namespace tosac::shader {
namespace {

#define ROW(name) {#name, VK_FORMAT_##name}
#define NORMALISED_AND_INTEGER(bits) \
  ROW(bits##_UNORM), ROW(bits##_SNORM), ROW(bits##_UINT), ROW(bits##_SINT)
#define FLOAT_AND_INTEGER(bits) ROW(bits##_SFLOAT), ROW(bits##_UINT), ROW(bits##_SINT)

TEST(Formats, HaveVulkansNumbers) {
  const std::map<std::string_view, uint32_t> vulkan = {NORMALISED_AND_INTEGER(R8),
                                                       NORMALISED_AND_INTEGER(R8G8),
                                                       NORMALISED_AND_INTEGER(R8G8B8A8),
                                                       NORMALISED_AND_INTEGER(R16),
                                                       NORMALISED_AND_INTEGER(R16G16),
                                                       NORMALISED_AND_INTEGER(R16G16B16A16),
                                                       FLOAT_AND_INTEGER(R32),
                                                       FLOAT_AND_INTEGER(R32G32),
                                                       FLOAT_AND_INTEGER(R32G32B32),
                                                       FLOAT_AND_INTEGER(R32G32B32A32),
                                                       ROW(R8G8B8A8_SRGB),
                                                       ROW(B8G8R8A8_UNORM),
                                                       ROW(B8G8R8A8_SRGB),
                                                       ROW(R16_SFLOAT),
                                                       ROW(R16G16_SFLOAT),
                                                       ROW(R16G16B16A16_SFLOAT),
                                                       ROW(R64_SINT),
                                                       ROW(A2B10G10R10_UNORM_PACK32),
                                                       ROW(A2B10G10R10_UINT_PACK32),
                                                       ROW(B10G11R11_UFLOAT_PACK32),
                                                       ROW(R8_BOOL_ARM)};
  for (const auto& [name, value] : vulkan) {
    ASSERT_NE(find_format(value), nullptr) << name;
    EXPECT_EQ(find_format(value)->name, name);
  }
  // The rest are bf16 and the two fp8, which are newer than the headers.
  EXPECT_EQ(formats().size(), vulkan.size() + 3);
}

TEST(Formats, HoldAsManyBitsAsTheirNamesSay) {
  for (const Format& format : formats()) {
    int bits = 0;
    for (int number = 0; const char c : format.name.substr(0, format.name.find('_') + 1)) {
      if (c < '0' || c > '9') bits += std::exchange(number, 0);
      if (c >= '0' && c <= '9') number = number * 10 + (c - '0');
    }
    EXPECT_EQ(format.components * size_bytes(format.dtype) * 8, bits) << format.name;
  }
}

}  // namespace
}  // namespace tosac::shader
