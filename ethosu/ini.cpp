#include "ethosu/ini.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/text.h"

namespace tosac::ethosu {
namespace {

constexpr std::string_view kSpace = " \t\r";

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string_view without_comment(std::string_view line) {
  for (size_t i = 0; i < line.size(); ++i) {
    const bool starts_word = i == 0 || kSpace.contains(line[i - 1]);
    if (starts_word && (line[i] == ';' || line[i] == '#')) return line.substr(0, i);
  }
  return line;
}

// `section` is the one that the line is in, if any yet.
Result<> read_line(std::string_view line, const std::string& origin, Ini& file,
                   IniSection*& section) {
  if (line.starts_with('[')) {
    if (!line.ends_with(']')) return malformed("the heading {} does not end with ]", quote(line));
    const std::string name(line.substr(1, line.size() - 2));
    // Vela's two halves disagree on whether its keys apply to every section.
    if (name == "DEFAULT") return unsupported("[DEFAULT] is not read; use inherit instead");
    const auto [entry, is_new] = file.try_emplace(name);
    if (!is_new) return malformed("the file already has a section {}", quote(name));
    section = &entry->second;
    return {};
  }
  const size_t separator = line.find_first_of("=:");
  if (separator == std::string_view::npos || separator == 0) {
    return malformed("{} is neither [SECTION] nor KEY=VALUE", quote(line));
  }
  const std::string key(trimmed(line.substr(0, separator)));
  if (section == nullptr) return malformed("{} comes before any [SECTION]", quote(key));
  const std::string text(trimmed(line.substr(separator + 1)));
  if (!section->try_emplace(lower_case(key), key, text, origin).second) {
    return malformed("the section already sets {}", quote(key));
  }
  return {};
}

}  // namespace

Result<> read_ini(std::string_view path, std::string_view text, Ini& ini) {
  if (text.contains('\0')) return within<void>(path, malformed("this is not UTF-8 text"));
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  Ini file;
  IniSection* section = nullptr;
  for (size_t number = 0; const auto raw : std::views::split(text, '\n')) {
    ++number;
    const std::string_view line = trimmed(without_comment(std::string_view(raw)));
    if (line.empty()) continue;
    const std::string origin = fmt::format("{}:{}", path, number);
    TRY(within(origin, read_line(line, origin, file, section)));
  }
  for (auto& [name, values] : file) {
    values.merge(ini[name]);
    ini[name] = std::move(values);
  }
  return {};
}

Result<IniSection> with_inherited(const Ini& ini, std::string_view name) {
  IniSection result;
  std::set<std::string_view> seen = {name};
  for (auto section = ini.find(name); section != ini.end();) {
    result.insert(section->second.begin(), section->second.end());
    const auto inherit = section->second.find("inherit");
    if (inherit == section->second.end()) break;
    const auto& [key, parent, origin] = inherit->second;
    section = ini.find(parent);
    if (section == ini.end()) {
      return within<IniSection>(origin, malformed("there is no section {}", quote(parent)));
    }
    if (!seen.insert(parent).second) {
      return within<IniSection>(origin, malformed("{} inherits from itself", quote(parent)));
    }
  }
  result.erase("inherit");
  return result;
}

}  // namespace tosac::ethosu
