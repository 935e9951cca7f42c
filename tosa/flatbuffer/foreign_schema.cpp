#include "tosa/flatbuffer/foreign_schema.h"

#include <flatbuffers/idl.h>

#include "base/text.h"

namespace tosac {

Result<> check_against_schema(std::string_view json, std::string_view schema) {
  flatbuffers::Parser parser;
  parser.opts.allow_non_utf8 = true;
  parser.opts.no_warnings = true;
  if (!parser.Parse(std::string(schema).c_str())) {
    return malformed("this is not a FlatBuffers schema: {}", excerpt(parser.error_));
  }
  if (parser.root_struct_def_ == nullptr || parser.file_identifier_ != "TOSA") {
    return malformed("this is not TOSA's schema, which has a root type and the identifier TOSA");
  }
  if (!parser.ParseJson(std::string(json).c_str())) {
    return unsupported("this schema does not accept the model as TOSA 1.0: {}",
                       excerpt(parser.error_));
  }
  return {};
}

}  // namespace tosac
