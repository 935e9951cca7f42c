#include "converter/formats.h"

#include <algorithm>

#include "base/text.h"
#include "converter/mlir/printer.h"
#include "converter/mlir/reader.h"
#include "tosa/flatbuffer/json.h"
#include "tosa/flatbuffer/reader.h"
#include "tosa/flatbuffer/writer.h"
#include "vgf/container.h"

namespace tosac {
namespace {

Pieces pieces_of(std::string text) {
  const auto owner = std::make_shared<const std::string>(std::move(text));
  return {SharedBytes(owner, bytes_of(*owner))};
}

}  // namespace

std::optional<Format> format_of_contents(Bytes file) {
  if (vgf::is_vgf(file)) return Format::Vgf;
  if (is_tosa_flatbuffer(file)) return Format::Tosa;
  if (is_tosa_json(text_of(file))) return Format::Json;
  if (is_mlir_text(text_of(file))) return Format::Mlir;
  return std::nullopt;
}

Format format_of_path(std::string_view path) {
  const std::string extension = lower_case(path.substr(std::min(path.rfind('.'), path.size())));
  if (extension == ".tosa") return Format::Tosa;
  if (extension == ".json") return Format::Json;
  return extension == ".mlir" || extension == ".tosamlir" ? Format::Mlir : Format::Vgf;
}

Result<Pieces> write_model(Graph graph, Format format, const ConvertOptions& options) {
  switch (format) {
    case Format::Tosa: return Pieces{SharedBytes(write_tosa(graph))};
    case Format::Json: return write_tosa_json(graph).transform(pieces_of);
    case Format::Mlir: return pieces_of(print_mlir(graph));
    case Format::Vgf: break;
  }
  return convert_to_vgf_pieces(std::move(graph), options);
}

}  // namespace tosac
