#pragma once

#include "cli/arguments.h"
#include "cli/reports.h"

namespace tosac::cli {

Result<InspectReport> inspect_command(const Arguments& arguments);

}  // namespace tosac::cli
