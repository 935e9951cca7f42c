#pragma once

#include <string>

#include "analysis/profile.h"

namespace tosac {

struct ProfileFile {
  TargetProfile profile;  // Without its accelerator,
  std::string npu;        // which this names. There may be no such NPU.
};

// Reads one of MLIA's target profiles, in its present layout or its older, flat one.
Result<ProfileFile> read_profile_file(const std::string& path);

}  // namespace tosac
