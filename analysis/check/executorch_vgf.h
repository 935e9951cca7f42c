#pragma once

#include <string>
#include <vector>

#include "vgf/container.h"

namespace tosac::check {

// Why ExecuTorch's VGF runtime would refuse or misread the file, by the rules of its version 1.5.
std::vector<std::string> executorch_problems(const vgf::Container& file);

}  // namespace tosac::check
