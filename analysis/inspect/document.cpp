#include "analysis/inspect/document.h"

#include "analysis/inspect/program_outline.h"
#include "analysis/inspect/stream.h"
#include "converter/formats.h"
#include "ethosu/containers.h"

namespace tosac::inspect {

std::string_view format_name(Bytes file) {
  if (const auto container = ethosu::container_of(file)) return format_as(*container);
  if (pte::is_pte(file)) return "pte";
  const std::optional<Format> format = format_of_contents(file);
  return format ? kFormatNames[std::to_underlying(*format)] : "";
}

Result<Document> open_document(const SharedBytes& file) {
  Document document = {format_name(file.view()), file};
  if (ethosu::container_of(file.view())) {
    document.contents = TRY(ethosu::read_executable(file));
  } else if (pte::is_pte(file.view())) {
    document.contents = TRY(pte::read(file));
  } else {
    document.contents = TRY(load_model(file));
  }
  return document;
}

Result<Outline> outline_of(const Document& document) {
  if (const auto* model = std::get_if<Model>(&document.contents)) return outline_of(model->graph);
  if (const auto* program = std::get_if<pte::Program>(&document.contents))
    return outline_of(program->methods.front());
  return outline_of(std::get<ethosu::Executable>(document.contents));
}

}  // namespace tosac::inspect
