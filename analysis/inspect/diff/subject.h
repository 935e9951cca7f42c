#pragma once

#include <string>

#include "analysis/inspect/diff/comparable.h"
#include "analysis/inspect/document.h"

namespace tosac::diff {

// One of the two things that are compared.
struct Subject {
  std::string name;  // For messages.
  inspect::Document document;
  Outline outline;  // compare() fills it in.

  // Each is null for the other kinds.
  [[nodiscard]] const Model* model() const { return std::get_if<Model>(&document.contents); }
  [[nodiscard]] const ethosu::Executable* executable() const {
    return std::get_if<ethosu::Executable>(&document.contents);
  }
  [[nodiscard]] const pte::Program* program() const {
    return std::get_if<pte::Program>(&document.contents);
  }

  [[nodiscard]] int64_t macs() const;
};

}  // namespace tosac::diff
