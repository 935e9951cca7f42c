#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/graph.h"

namespace tosac {

// Passes go by the names of pass_names(), or "all". Any other name gives Code::Usage.
struct PassOptions {
  std::vector<std::string> skip;
  std::vector<std::string> print_after;
  // Called each time that a pass of `print_after` changes the graph.
  std::function<void(std::string_view pass, const Graph&)> print;
  // Those of CUSTOM operators that may stay, besides that of shaders.
  std::vector<std::string> custom_domains;
};

// Leaves only operators that SPIR-V has, or gives Code::Unsupported naming one that must stay.
// Each variable becomes an input NAME and an output NAME_next, after the model's own, in the order
// of Graph::variables. These passes can be printed, but skipping them has no effect.
// `graph` must have passed verify().
Result<> legalise(Graph& graph, const PassOptions& options = {});

struct CutOperator {
  std::string name;  // As NodeView::describe() gives it.
  std::string origin;
  std::string reason;
};

// For a caller that lists all that it cannot run. CUSTOM operators stay, and control flow that
// cannot be lowered is cut out. Returns why, for each cut; after any, the graph is fit only to be
// searched for more faults.
Result<std::vector<CutOperator>> legalise_partly(Graph& graph, const PassOptions& options);

// Simplifies a verified graph. Its ports stay as they are, and so does every bit of its results.
Result<> optimise(Graph& graph, const PassOptions& options = {});

// Those of legalise(), then those of optimise(), in the order that they first run.
std::vector<std::string_view> pass_names();

}  // namespace tosac
