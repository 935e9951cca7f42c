#pragma once

#include <vector>

#include "analysis/inspect/colouring.h"
#include "analysis/inspect/document.h"
#include "cli/arguments.h"
#include "cli/outputs.h"

namespace tosac::cli {

// Adds the files of --html and --dot, if either was given. With the outline's `document`, they also
// get the colourings that follow from it.
Result<> add_views(const std::string& title, const inspect::Outline& outline,
                   const inspect::Document* document, std::vector<inspect::Colouring> colourings,
                   const Arguments& arguments, Outputs& files);

}  // namespace tosac::cli
