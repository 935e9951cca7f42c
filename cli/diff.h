#pragma once

#include <string>

#include "analysis/inspect/diff/diff.h"
#include "cli/arguments.h"

namespace tosac::cli {

struct DiffReport {
  diff::Diff diff;
  bool verbose = false;
};

Result<DiffReport> diff_command(const Arguments& arguments);

std::string as_text(const DiffReport& report);
std::string as_json(const DiffReport& report);

// The verdict, as a sentence.
std::string summary_of(const diff::Diff& diff);

}  // namespace tosac::cli
