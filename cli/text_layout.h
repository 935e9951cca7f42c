#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tosac::cli {

using Row = std::vector<std::string>;

// In 100 columns. Lines after the first are indented two columns further than `indent`.
std::string wrapped(size_t indent, std::string_view text);

inline constexpr size_t kShortList = 6;

// How many items of a list to show: `most`, or all if that is hardly more.
size_t shown_of(size_t count, size_t most);

// The line that stands for `count` items that a list leaves out, if any. `noun` is singular.
std::string omission(size_t count, std::string_view noun);

// `alignments` has '<' or '>' for each column.
std::string table(std::span<const Row> rows, std::string_view alignments);

}  // namespace tosac::cli
