#pragma once

#include <span>
#include <string>

#include "analysis/inspect/document.h"
#include "analysis/inspect/findings.h"
#include "analysis/inspect/summary.h"

// What `inspect` prints of a TOSA graph, and of the findings and the outline of any format.
namespace tosac::cli {

struct ModelReport {
  std::string version;  // Of TOSA: a flatbuffer's own stamp, or else "1.0".
  inspect::Summary summary;
  std::vector<inspect::Finding> findings;
  std::optional<Diagnostic> problem;  // Why the transforms refuse the model.
};

// `file` is the one that the model came from.
ModelReport report_model(const Model& model, const SharedBytes& file, const PassOptions& passes);

// Whole lines, with the findings last.
std::string model_text(const ModelReport& report, bool verbose);
std::string findings_text(std::span<const inspect::Finding> findings, bool verbose);
std::string outline_text(const inspect::Outline& outline);

}  // namespace tosac::cli
