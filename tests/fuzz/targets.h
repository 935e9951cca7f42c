#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"

namespace tosac::fuzz {

// Picks which of a file's uses follow its reading. Doing all of them for every input would leave
// little time for the reader.
struct Choice {
  std::optional<size_t> hash;  // Of the input. Without it, every use is chosen.

  [[nodiscard]] bool takes(size_t use, size_t count) const { return !hash || *hash % count == use; }
};

// What a mutator may assume of a target's inputs.
enum class Form { Binary, Text, Zip, SpirvInVgf };

// Gives the reader's refusal, or else the first of those that follow it. It aborts if the product
// breaks a property.
struct Target {
  std::string_view name;
  Form form;
  Result<> (*run)(const SharedBytes& input, Choice choice);
};

// So that work which the product's limits would allow does not pass for a hang.
void lower_limits();

std::span<const Target> targets();
// Null if there is none.
const Target* find_target(std::string_view name);

}  // namespace tosac::fuzz
