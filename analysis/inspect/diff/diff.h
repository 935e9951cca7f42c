#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/inspect/diff/changes.h"
#include "analysis/inspect/diff/quantisation.h"
#include "analysis/inspect/diff/run.h"
#include "analysis/inspect/diff/subject.h"
#include "analysis/inspect/diff/transforms.h"

// What differs between two models of any format, as data.
namespace tosac::diff {

struct Diff {
  Subject a;
  Subject b;
  // Whether both are TOSA graphs, both command streams or both programs. If not, only their ports
  // have been matched.
  bool is_same_kind = true;
  Changes changes;
  std::optional<Transforms> transforms;
  std::optional<Quantisation> quantisation;
  std::vector<std::string> other_differences;  // Between compiled files, beyond their outlines.
  std::vector<Diff> delegates;                 // The payloads of two programs' matched delegates.
  std::vector<std::string> notes;              // What is no difference, or was not compared.
  std::optional<Run> run;
  std::string left_out;  // A sentence, if a payload stood for a program that does more.
  size_t call = 0;       // Of a delegate: the operator of program A that calls it.

  // Models of different kinds count as the same only if a run has shown no difference.
  [[nodiscard]] bool is_same() const { return agrees() && left_out.empty(); }
  [[nodiscard]] bool agrees() const;             // In what was compared.
  [[nodiscard]] bool has_equal_outputs() const;  // Not without a run.
  // Whether delegates differ whose payloads are only bytes to tosac.
  [[nodiscard]] bool has_opaque_change() const;
  [[nodiscard]] bool affects(Aspect aspect) const;  // In the delegates too.
};

// `passes` are those that a VGF is taken to have been converted with.
Result<Diff> compare(Subject a, Subject b, const PassOptions& passes = {});

}  // namespace tosac::diff
