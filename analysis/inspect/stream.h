#pragma once

#include <optional>
#include <string_view>

#include "analysis/inspect/op_counts.h"
#include "analysis/inspect/outline.h"
#include "ethosu/executable.h"

// What an Ethos-U output holds.
namespace tosac::inspect {

struct StreamSummary {
  std::string_view target;
  OpCounts commands;  // Apart from writes to registers.
  OpCounts layers;
  std::optional<int64_t> macs;
  std::optional<Diagnostic> problem;  // If the registers make no sense, and so there are no layers.
};

Result<StreamSummary> summarise(const ethosu::Executable& executable);

// Its operators are the layers of check::find_layers(), with their weights decoded as [O,H,W,I].
// After them comes a CONCAT for each output that is written in parts.
Result<Outline> outline_of(const ethosu::Executable& executable);

}  // namespace tosac::inspect
