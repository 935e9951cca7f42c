#pragma once

#include <string>
#include <string_view>

namespace tosac {

// Valid UTF-8 that a terminal shows as it is: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);

// Printable, and cut to a length that fits in a message.
std::string excerpt(std::string_view text);

// A name from a model, as an excerpt in single quotes.
std::string quote(std::string_view name);

// Changes only ASCII letters.
std::string lower_case(std::string_view text);

}  // namespace tosac
