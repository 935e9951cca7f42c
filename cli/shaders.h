#pragma once

#include <string>
#include <vector>

#include "analysis/model.h"
#include "base/result.h"
#include "cli/arguments.h"

namespace tosac::cli {

// Applies each --shader and --push-constants.
Result<> supply_shaders(Model& model, const Arguments& arguments);

// The files that those name.
std::vector<std::string> shader_paths(const Arguments& arguments);

}  // namespace tosac::cli
