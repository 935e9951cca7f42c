#include "cli/inspect.h"

#include "cli/ethosu.h"
#include "cli/inputs.h"
#include "cli/views.h"

namespace tosac::cli {

Result<InspectReport> inspect_command(const Arguments& arguments) {
  const SharedBytes file = TRY(read_model_file(arguments.model));
  const inspect::Document document = TRY(within(arguments.model, inspect::open_document(file)));
  if (!arguments.view.html.empty() || !arguments.view.dot.empty()) {
    const inspect::Outline outline = TRY(within(arguments.model, inspect::outline_of(document)));
    Outputs files({arguments.model});
    TRY(add_views(arguments.model, outline, &document, {}, arguments, files));
    TRY(files.write());
  }
  const std::optional<EthosuFile> compiled = TRY(open_ethosu_file(arguments.model, file));
  if (compiled) return within(arguments.model, inspect_ethosu_file(*compiled, arguments.dump));
  return unsupported("{}: its format is {}, but inspect reads only Ethos-U outputs",
                     arguments.model, document.format);
}

}  // namespace tosac::cli
