#pragma once

#include <future>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/check/report.h"
#include "base/bytes.h"
#include "cli/arguments.h"

namespace tosac::cli {

struct CheckReport {
  std::string path;
  std::string_view format;  // "tosa", "pte" and so on.
  SharedBytes file;
  std::shared_future<std::string> hash;  // For JSON only. It is worked out beside the checks.
  CheckArguments request;
  std::vector<check::Report> profiles;
};

Result<CheckReport> check_command(const Arguments& arguments);

std::string as_text(const CheckReport& report);
// One document of MLIA's output schema, however many profiles there are.
std::string as_json(const CheckReport& report);

}  // namespace tosac::cli
