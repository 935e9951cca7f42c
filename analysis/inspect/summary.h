#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tosa/graph.h"

namespace tosac::inspect {

// TOSA records no scale for an integer port. A float one has the quantisation that the model itself
// gives it, if any.
struct PortSummary {
  std::string name;
  TensorType type;
  bool is_unsigned = false;
  std::optional<int64_t> zero_point;  // Unless its users disagree, or none says.
  std::optional<double> scale;
};

// What `inspect` says first of a graph. Sizes leave out tensors with unknown dimensions.
struct Summary {
  std::vector<std::string_view> profiles;    // "PRO-INT"
  std::vector<std::string_view> extensions;  // "EXT-INT16"
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
  std::vector<PortSummary> variables;
  std::map<std::string_view, int64_t> op_counts;  // With those in regions.
  bool is_static = true;
  int64_t macs = 0;
  int64_t weights_bytes = 0;  // Of every constant tensor, with equal ones once.
  int64_t activation_bytes = 0;
  int64_t largest_activation_bytes = 0;
  int64_t peak_activation_bytes = 0;  // Alive at once, in the file's order and with nothing fused.
};

Summary summarise(const Graph& graph);

}  // namespace tosac::inspect
