#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace tosac::ethosu {

struct IniValue {
  std::string key;  // As the file spells it.
  std::string text;
  std::string origin;  // "board.ini:12"
};

struct AnyCase {
  std::string lower;
};

// Keeps names that differ only in letter case together.
struct SectionOrder {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)
  bool operator()(std::string_view a, std::string_view b) const;
  bool operator()(std::string_view a, const AnyCase& b) const;
  bool operator()(const AnyCase& a, std::string_view b) const;
};

// Keys are in lower case. Sections keep theirs.
using IniSection = std::map<std::string, IniValue, std::less<>>;
using Ini = std::map<std::string, IniSection, SectionOrder>;

// Adds a file to `ini`, replacing the values of keys that earlier files set.
Result<> read_ini(std::string_view path, std::string_view text, Ini& ini);

// The section of that name, or else the only one that differs from it in letter case alone.
Ini::const_iterator find_section(const Ini& ini, std::string_view name);

// A section of `ini` together with the keys that it inherits, and without `inherit` itself.
Result<IniSection> with_inherited(const Ini& ini, std::string_view name);

}  // namespace tosac::ethosu
