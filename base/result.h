#pragma once

#include <fmt/format.h>

#include <expected>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tosac {

enum class Code {
  Usage,        // The caller asked for something that makes no sense.
  Malformed,    // An input is missing, unreadable or breaks its format's rules.
  Undefined,    // The data breaks a REQUIRE of the specification, so there is no right result.
  Unsupported,  // Valid, but the target cannot run it, or it is past a stated limit.
  OutOfMemory,
  Device,  // No driver, no such device, or the device failed.
  Output,  // An output file could not be written.
};

struct Diagnostic {
  Code code = Code::Malformed;
  std::string origin;  // Outermost first, such as "model.tosa: CONV2D 'conv1'".
  std::string message;
  std::vector<std::string> notes;

  // This diagnostic with `outer` in front of its origin.
  [[nodiscard]] Diagnostic within(std::string_view outer) const;
  // "origin: message", then an indented line per note. Control characters are escaped.
  [[nodiscard]] std::string text() const;
};

template <typename T = void>
using Result = std::expected<T, Diagnostic>;
using Failure = std::unexpected<Diagnostic>;

Failure make_failure(Code code, fmt::string_view format, fmt::format_args args);

template <typename... Args>
Failure fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return make_failure(code, format.get(), fmt::make_format_args(args...));
}

template <typename... Args>
Failure malformed(fmt::format_string<Args...> format, Args&&... args) {
  return make_failure(Code::Malformed, format.get(), fmt::make_format_args(args...));
}

template <typename... Args>
Failure unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return make_failure(Code::Unsupported, format.get(), fmt::make_format_args(args...));
}

// Names the file or operator that a failure, if there is one, belongs to.
template <typename T>
Result<T> within(std::string_view origin, Result<T> result) {
  if (!result) return Failure(result.error().within(origin));
  return result;
}

[[noreturn]] void check_failed(const char* condition,
                               std::source_location where = std::source_location::current());

}  // namespace tosac

// Yields the value of a Result, or returns its failure from the enclosing function.
#define TRY(...)                                                               \
  __extension__({                                                              \
    auto tosac_tried = (__VA_ARGS__);                                          \
    if (!tosac_tried) return ::tosac::Failure(std::move(tosac_tried).error()); \
    *std::move(tosac_tried);                                                   \
  })

// An invariant of ours, kept in release builds. Bad input gets a Diagnostic instead.
#define CHECK(...) ((__VA_ARGS__) ? void() : ::tosac::check_failed(#__VA_ARGS__))
