#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"

// As much of the zip format as NumPy's savez and savez_compressed use.
namespace tosac {

struct ZipEntry {
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  uint32_t crc = 0;
  uint64_t packed_bytes = 0;
  uint64_t size_bytes = 0;
  uint64_t header_offset = 0;
};

bool is_zip(Bytes file);

Result<std::vector<ZipEntry>> list_zip(Bytes archive);

// Checks the checksum. A stored member is not copied.
Result<SharedBytes> extract(const SharedBytes& archive, const ZipEntry& entry);

struct ZipMember {
  std::string name;
  Pieces contents;
};

// Stored, with a fixed date, so that the same members give the same bytes. At most 4 GiB.
Result<Pieces> write_zip(std::span<const ZipMember> members);

}  // namespace tosac
