#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tosac::inspect {

// One way to colour an outline's operators: by category, or if it has a unit by amount.
struct Colouring {
  struct Mark {
    std::string category;  // Empty for none. A diff's are "added", "removed", "changed" and "same".
    std::optional<double> amount;
    std::vector<std::string> details;  // Shown with the operator's own.
  };

  std::string name;     // As --colour-by takes it: "type".
  std::string caption;  // "Estimated cycles on ethos-u85-256"
  std::string unit;
  std::vector<Mark> marks;         // Per operator.
  std::vector<std::string> notes;  // Shown with the legend.
};

// One that a model cannot have.
struct MissingColouring {
  std::string name;
  std::string reason;
};

}  // namespace tosac::inspect
