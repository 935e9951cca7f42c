#include "cli/text_layout.h"

#include <algorithm>

#include "base/figures.h"

namespace tosac::cli {
namespace {

// "12", "53.2" or "3,981", but not one that ends a clause.
bool is_figure(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789,.") == word.npos &&
         !word.ends_with(',') && !word.ends_with('.');
}

}  // namespace

std::string wrapped(size_t indent, std::string_view text) {
  constexpr size_t kColumns = 100;
  std::string lines(indent, ' ');
  size_t column = indent;
  for (bool is_first = true; !text.empty(); is_first = false) {
    size_t end = text.find(' ');
    // A figure stays with its unit.
    if (end != text.npos && is_figure(text.substr(0, end))) end = text.find(' ', end + 1);
    const std::string_view word = text.substr(0, end);
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (!is_first) {
      const bool fits = column + 1 + word.size() <= kColumns;
      lines += fits ? " " : "\n" + std::string(indent + 2, ' ');
      column = fits ? column + 1 : indent + 2;
    }
    lines += word;
    column += word.size();
  }
  return lines + "\n";
}

size_t shown_of(size_t count, size_t most) {
  return count > most && count - most > 1 ? most : count;
}

std::string omission(size_t count, std::string_view noun) {
  if (count == 0) return {};
  return "  and " + grouped(static_cast<double>(count)) + " more " + std::string(noun) +
         (count == 1 ? "" : "s") + "; --verbose lists them\n";
}

std::string table(std::span<const Row> rows, std::string_view alignments) {
  std::vector<size_t> widths(alignments.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - row[i].size(), ' ');
      text += "  " + (alignments[i] == '<' ? row[i] + gap : gap + row[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += "\n";
  }
  return text;
}

}  // namespace tosac::cli
