#pragma once

#include <cstdint>
#include <string_view>

// The parts of a VGF file that are not flatbuffers.
namespace tosac::vgf {

inline constexpr uint32_t kMagic = 0x31464756;  // "VGF1"
inline constexpr uint32_t kEarlierMagic = 0xF0E1D2C3;
inline constexpr std::string_view kConstantsTag{"CONST00\0", 8};
inline constexpr size_t kAlignment = 8;

struct Extent {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct Header {
  uint32_t magic = kMagic;
  uint32_t vulkan_header_version = 0;  // In the low half.
  uint8_t version[8] = {};             // Major, minor and patch come first.
  Extent modules;
  Extent sequence;
  Extent resources;
  Extent constants;
  uint8_t reserved[48] = {};
};
static_assert(sizeof(Header) == 128);

// The constants section is its tag, a 64-bit count, these records and then the data.
struct ConstantRecord {
  uint32_t resource = 0;
  int32_t sparsity_dimension = -1;
  uint64_t size = 0;
  uint64_t offset = 0;  // From the end of the records.
};
static_assert(sizeof(ConstantRecord) == 24);

}  // namespace tosac::vgf
