#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "ethosu/system.h"

namespace tosac {

// What a model is converted or checked for.
struct TargetProfile {
  std::string name;
  std::string description;
  const ethosu::Accelerator* accelerator = nullptr;  // Null for Vulkan.
  ethosu::SystemOptions system;
  std::vector<std::string> warnings;
};

// "vulkan", an NPU, or the path of one of MLIA's .toml files. What `given` sets replaces the
// profile's own, and its .ini files are read after the profile's.
Result<TargetProfile> load_profile(const std::string& name,
                                   const ethosu::SystemOptions& given = {});

}  // namespace tosac
