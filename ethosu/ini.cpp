#include "ethosu/ini.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/encoding.h"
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

// A name that starts as Vela spells it is a section of its own, as it is for Vela. One such as
// MEMORY_MODE.SHARED_SRAM comes from a file in another letter case, and means the earlier section.
std::string merged_name(const Ini& earlier, const std::string& name) {
  if (name.starts_with("System_Config.") || name.starts_with("Memory_Mode.")) return name;
  const auto alike = find_section(earlier, name);
  return alike == earlier.end() ? name : alike->first;
}

}  // namespace

bool SectionOrder::operator()(std::string_view a, std::string_view b) const {
  return std::pair(lower_case(a), a) < std::pair(lower_case(b), b);
}

bool SectionOrder::operator()(std::string_view a, const AnyCase& b) const {
  return lower_case(a) < b.lower;
}

bool SectionOrder::operator()(const AnyCase& a, std::string_view b) const {
  return a.lower < lower_case(b);
}

Result<> read_ini(std::string_view path, std::string_view text, Ini& ini) {
  text = TRY(within(path, utf8_text(text)));
  const char line_end = text.contains('\n') ? '\n' : '\r';
  Ini file;
  IniSection* section = nullptr;
  for (size_t number = 0; const auto raw : std::views::split(text, line_end)) {
    ++number;
    const std::string_view line = trimmed(without_comment(std::string_view(raw)));
    if (line.empty()) continue;
    const std::string origin = fmt::format("{}:{}", path, number);
    TRY(within(origin, read_line(line, origin, file, section)));
  }
  const Ini before = ini;
  for (auto& [name, values] : file) {
    IniSection& earlier = ini[merged_name(before, name)];
    values.merge(earlier);
    earlier = std::move(values);
  }
  return {};
}

Ini::const_iterator find_section(const Ini& ini, std::string_view name) {
  if (const auto exact = ini.find(name); exact != ini.end()) return exact;
  const auto [first, past] = ini.equal_range(AnyCase{lower_case(name)});
  return first != past && std::next(first) == past ? first : ini.end();
}

Result<IniSection> with_inherited(const Ini& ini, std::string_view name) {
  IniSection result;
  std::set<const IniSection*> seen;
  for (auto section = find_section(ini, name); section != ini.end();) {
    seen.insert(&section->second);
    result.insert(section->second.begin(), section->second.end());
    const auto inherit = section->second.find("inherit");
    if (inherit == section->second.end()) break;
    const auto& [key, parent, origin] = inherit->second;
    section = find_section(ini, parent);
    if (section == ini.end()) {
      return within<IniSection>(origin, malformed("there is no section {}", quote(parent)));
    }
    if (seen.contains(&section->second)) {
      return within<IniSection>(origin, malformed("{} inherits from itself", quote(parent)));
    }
  }
  result.erase("inherit");
  return result;
}

}  // namespace tosac::ethosu
