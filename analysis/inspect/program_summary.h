#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/check/report.h"
#include "analysis/inspect/findings.h"
#include "analysis/inspect/op_counts.h"
#include "analysis/inspect/program_outline.h"

// What `inspect` says of an ExecuTorch program.
namespace tosac::inspect {

struct TensorSummary {
  std::string_view dtype;
  Shape shape;
  // Of a float port: that of the integers which it is converted to or from.
  std::optional<Quantisation> quantisation;
};

struct PayloadSummary {
  std::string_view format;  // A Document's. Empty if tosac does not know it.
  std::string_view target;  // Of a stream.
  OpCounts op_counts;       // A stream's layers, or a graph's operators.
  std::optional<int64_t> macs;
  std::optional<int64_t> weights_bytes;
  std::optional<int64_t> scratch_bytes;  // Of a stream.
  std::optional<Diagnostic> problem;     // Why it cannot be read.
};

struct DelegateSummary {
  size_t method = 0;
  pte::Delegate delegate;
  PayloadSummary payload;
  std::vector<TensorSummary> inputs;  // At its first call.
  std::vector<TensorSummary> outputs;
};

// One call of a delegate, or the calls on the CPU between two.
struct RegionSummary {
  std::optional<size_t> delegate;  // Its number in the program.
  OpCounts op_counts;              // Of the calls.
  int64_t input_bytes = 0;
  int64_t output_bytes = 0;
};

// Its counts and sizes include those of its delegates' payloads.
struct MethodSummary {
  std::string name;
  std::vector<TensorSummary> inputs;
  std::vector<TensorSummary> outputs;
  std::vector<pte::Literal> literals;
  std::vector<RegionSummary> regions;
  OpCounts op_counts;
  bool is_whole = true;  // Else the figures lack those of some payload.
  int64_t macs = 0;
  int64_t weights_bytes = 0;
  int64_t activation_bytes = 0;  // That its calls write.
  std::vector<Finding> findings;
};

struct ProgramSummary {
  std::vector<MethodSummary> methods;  // The main one first.
  std::vector<DelegateSummary> delegates;
};

ProgramSummary summarise(const pte::Program& program);

}  // namespace tosac::inspect
