#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "base/zip.h"

// The arrays that numpy.savez and numpy.savez_compressed write.
namespace tosac {

struct NpzMember {
  std::string name;                // Without ".npy".
  std::optional<size_t> position;  // Of one that was saved without a name, and so is arr_N.
  ZipEntry entry;
};

bool is_npz(Bytes file);

// At least one. Those with a position come last, in its order.
Result<std::vector<NpzMember>> list_npz(Bytes file);

// Its .npy file.
Result<SharedBytes> read_member(const SharedBytes& file, const NpzMember& member);

}  // namespace tosac
