#pragma once

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace tosac::cli {

using Json = nlohmann::ordered_json;

// JSON has no number for NaN or infinity.
inline Json number(double value) {
  return std::isfinite(value) ? Json(value) : Json(fmt::format("{}", value));
}

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

// Names from a model need not be UTF-8, and in ASCII they cannot steer a terminal.
inline std::string dump(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace tosac::cli
