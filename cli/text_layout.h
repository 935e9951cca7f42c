#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tosac::cli {

using Row = std::vector<std::string>;

// In 100 columns. Lines after the first are indented two columns further than `indent`.
std::string wrapped(size_t indent, std::string_view text);

// `alignments` has '<' or '>' for each column.
std::string table(std::span<const Row> rows, std::string_view alignments);

}  // namespace tosac::cli
