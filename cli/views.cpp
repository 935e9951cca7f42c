#include "cli/views.h"

namespace tosac::cli {

Result<> add_views(const std::string& /*title*/, const inspect::Outline& /*outline*/,
                   const inspect::Document* /*document*/,
                   std::vector<inspect::Colouring> /*colourings*/,  // NOLINT
                   const Arguments& arguments, Outputs& /*files*/) {
  if (arguments.view.html.empty() && arguments.view.dot.empty()) return {};
  return unsupported("--html and --dot are not built yet");
}

}  // namespace tosac::cli
