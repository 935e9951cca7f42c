#pragma once

#include "base/result.h"
#include "cli/arguments.h"
#include "cli/reports.h"

namespace tosac::cli {

Result<ConvertReport> convert_command(const Arguments& arguments);
Result<RunReport> run_command(const Arguments& arguments);
Result<ValidateReport> validate_command(const Arguments& arguments);
Result<BenchReport> bench_command(const Arguments& arguments);
// Its `load_ms` leaves out the reading of the model.
Result<BenchReport> bench_model(Model model, const Arguments& arguments);
Result<TuneReport> tune_command(const Arguments& arguments);
Result<DevicesReport> devices_command();

}  // namespace tosac::cli
