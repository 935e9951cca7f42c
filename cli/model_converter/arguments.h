#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/result.h"
#include "tosa/transforms/narrowing.h"

namespace tosac::cli::model_converter {

inline constexpr std::string_view kStandardStream = "-";

struct Arguments {
  std::string input{kStandardStream};
  std::string output{kStandardStream};
  std::string schema;
  std::map<std::string, int32_t, std::less<>> opcode_by_domain;
  Narrowing narrowing = Narrowing::None;
  bool help = false;
  bool version = false;
  bool tosa_flatbuffer = false;
  bool dump_mlir = false;
  bool emit_debug_info = false;
  bool require_static_shape = false;
  bool analysis = false;
};

Result<Arguments> parse_arguments(int argc, char** argv);

std::string help_text();
std::string version_text();

}  // namespace tosac::cli::model_converter
