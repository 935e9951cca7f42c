#include "base/result.h"

#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace tosac {

Diagnostic Diagnostic::within(std::string_view outer) const {
  Diagnostic wrapped = *this;
  if (!outer.empty()) {
    wrapped.origin = origin.empty() ? std::string(outer) : fmt::format("{}: {}", outer, origin);
  }
  return wrapped;
}

std::string Diagnostic::text() const {
  std::string lines = printable(origin.empty() ? message : origin + ": " + message);
  for (const std::string& note : notes) lines += "\n  " + printable(note);
  return lines;
}

Failure make_failure(Code code, fmt::string_view format, fmt::format_args args) {
  return Failure(Diagnostic{.code = code, .message = fmt::vformat(format, args)});
}

void check_failed(const char* condition, std::source_location where) {
  fmt::print(stderr, "tosac: internal error at {}:{}: {}\n", where.file_name(), where.line(),
             condition);
  std::abort();
}

}  // namespace tosac
