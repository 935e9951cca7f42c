#include "analysis/inspect/document.h"

#include "converter/formats.h"
#include "ethosu/containers.h"

namespace tosac::inspect {

Result<Document> open_document(const SharedBytes& file) {
  if (const std::optional<ethosu::Container> container = ethosu::container_of(file.view())) {
    ethosu::Executable executable = TRY(ethosu::read_executable(file));
    return Document{format_as(*container), file, std::move(executable)};
  }
  if (pte::is_pte(file.view())) {
    pte::Program program = TRY(pte::read(file));
    return Document{"pte", file, std::move(program)};
  }
  Model model = TRY(load_model(file));
  return Document{kFormatNames[std::to_underlying(*format_of_contents(file.view()))], file,
                  std::move(model)};
}

Result<Outline> outline_of(const Document& document) {
  if (const Model* model = std::get_if<Model>(&document.contents)) return outline_of(model->graph);
  return unsupported("a compiled model has no outline");
}

}  // namespace tosac::inspect
