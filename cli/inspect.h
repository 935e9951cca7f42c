#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/program_summary.h"
#include "analysis/inspect/stream.h"
#include "cli/arguments.h"
#include "cli/model_report.h"
#include "cli/reports.h"
#include "vgf/container.h"

namespace tosac::cli {

struct PlacedPort {
  PortReport port;
  int region = 0;
  int64_t offset_bytes = 0;
};

struct StreamReport {
  inspect::StreamSummary summary;
  std::vector<PlacedPort> inputs;
  std::vector<PlacedPort> outputs;
  MemoryReport memory;
};

// It has the parts that its format has. A VGF has a model too, unless there is a problem.
struct InspectReport {
  std::string_view format;
  bool verbose = false;
  std::optional<ModelReport> model;
  std::optional<vgf::Container> container;
  std::optional<StreamReport> stream;
  std::optional<inspect::ProgramSummary> program;
  std::optional<Diagnostic> problem;       // Why a part of the file cannot be read.
  std::vector<std::string> extracted;      // With --extract, the file of each delegate.
  std::vector<inspect::Outline> outlines;  // With --dump: one, or one for each method.
  std::string code;                        // With --dump: the disassembly.
};

Result<InspectReport> inspect_command(const Arguments& arguments);

std::string as_text(const InspectReport& report);
std::string as_json(const InspectReport& report);

// The words of a VGF's parts.
std::string version_name(const vgf::Version& version);
std::string_view name_of(vgf::ModuleType type);
std::string_view name_of(vgf::Language language);
std::string_view name_of(vgf::Category category);
// Vulkan's names, without their prefixes. A constant has no descriptor.
std::string descriptor_name(const vgf::Resource& resource);
std::string format_name(const vgf::Resource& resource);

}  // namespace tosac::cli
