#include "analysis/inspect/document.h"

#include "analysis/inspect/program_outline.h"
#include "analysis/inspect/stream.h"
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
  if (const auto* model = std::get_if<Model>(&document.contents)) return outline_of(model->graph);
  if (const auto* program = std::get_if<pte::Program>(&document.contents))
    return outline_of(program->methods.front());
  return outline_of(std::get<ethosu::Executable>(document.contents));
}

}  // namespace tosac::inspect
