#include "converter/mlir/syntax.h"

#include <algorithm>

namespace tosac::mlir {

const Attribute& Module::resolve(const Attribute& attribute) const {
  constexpr int kMaxSteps = 16;  // Aliases may form a cycle.
  const Attribute* current = &attribute;
  for (int step = 0; step < kMaxSteps && current->kind == Attribute::Alias; ++step) {
    if (const auto found = aliases.find(current->text); found != aliases.end()) {
      current = &found->second;
    }
  }
  return *current;
}

const Attribute* Module::find(std::span<const Attribute> among, std::string_view name) const {
  const auto found = std::ranges::find(among, name, &Attribute::name);
  return found == among.end() ? nullptr : &resolve(*found);
}

}  // namespace tosac::mlir
