#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/inspect/colouring.h"
#include "analysis/inspect/outline.h"

namespace tosac::inspect {

// One HTML file that needs nothing else. It starts with `colourings[shown]`.
std::string write_page(std::string_view title, const Outline& outline,
                       std::span<const Colouring> colourings, size_t shown,
                       std::span<const MissingColouring> missing);

// For Graphviz, which lays it out itself.
std::string write_dot(std::string_view title, const Outline& outline, const Colouring& colouring);

}  // namespace tosac::inspect
