#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"
#include "base/result.h"
#include "converter/convert.h"
#include "tosa/graph.h"

namespace tosac {

enum class Format { Vgf, Tosa, Json, Mlir };
inline constexpr std::string_view kFormatNames[] = {"vgf", "tosa", "json", "mlir"};

// load_model() reads a file of any of them.
std::optional<Format> format_of_contents(Bytes file);

// By the extension, in any case: .tosa, .json, .mlir or .tosamlir. Any other means VGF.
Format format_of_path(std::string_view path);

// The file of a graph that has passed verify(). Only a VGF is legalised and optimised, and so takes
// `options`: the other formats hold the graph as it is.
Result<Pieces> write_model(Graph graph, Format format, const ConvertOptions& options = {});

}  // namespace tosac
