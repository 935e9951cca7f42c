#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tosa/graph.h"

namespace tosac::ethosu {

struct Refusal {
  std::string limit;
  std::string remedy;
};

// Operators that the NPU runs, or refuses, as one. An output's copy is a layer with none.
struct Layer {
  std::string name;           // "CONV2D 'conv1' at model.py:12", or "output 'y'".
  std::vector<NodeId> nodes;  // The one that `name` describes comes first. Layers may share some.
  std::optional<Refusal> refusal;
  size_t kernels_end = 0;  // Its kernels begin where those of the layer before end.
};

// Commands of one layer, with the DMAs that they need. The layers of a cascade take turns.
struct Stretch {
  size_t layer = 0;
  bool rearranges = false;  // They only copy an input into an order that the layer can read.
  size_t words_end = 0;     // From the first command. It begins where the one before ends.
};

}  // namespace tosac::ethosu
