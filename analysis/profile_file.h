#pragma once

#include <string>
#include <string_view>

#include "analysis/profile.h"

namespace tosac {

struct ProfileFile {
  TargetProfile profile;  // Without its accelerator,
  std::string npu;        // which this names. There may be no such NPU.
};

// Reads one of MLIA's target profiles, in its present layout or its older, flat one.
Result<ProfileFile> read_profile_file(const std::string& path);
// The same for its text. `path` gives it a name, and a folder to look for its .ini file in.
Result<ProfileFile> parse_profile(const std::string& path, std::string_view text);

}  // namespace tosac
