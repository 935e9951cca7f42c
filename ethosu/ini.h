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

// Keys are in lower case. Sections keep theirs.
using IniSection = std::map<std::string, IniValue, std::less<>>;
using Ini = std::map<std::string, IniSection, std::less<>>;

// Adds a file to `ini`, replacing the values of keys that earlier files set.
Result<> read_ini(std::string_view path, std::string_view text, Ini& ini);

// A section of `ini` together with the keys that it inherits, and without `inherit` itself.
Result<IniSection> with_inherited(const Ini& ini, std::string_view name);

}  // namespace tosac::ethosu
