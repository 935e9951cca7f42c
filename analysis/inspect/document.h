#pragma once

#include <string_view>
#include <variant>

#include "analysis/inspect/outline.h"
#include "analysis/model.h"
#include "ethosu/executable.h"
#include "pte/program.h"

namespace tosac::inspect {

// A file of any format that tosac reads.
struct Document {
  std::string_view format;  // "tosa", "json", "mlir", "vgf", "npz", "bin" or "pte"
  SharedBytes file;
  std::variant<Model, ethosu::Executable, pte::Program> contents;
};

// Empty if it is none of those.
std::string_view format_name(Bytes file);

Result<Document> open_document(const SharedBytes& file);

// A stream's operators are its layers. A program's are the calls of its main method, with each
// delegate as one.
Result<Outline> outline_of(const Document& document);

}  // namespace tosac::inspect
