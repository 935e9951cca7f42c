#pragma once

#include <csignal>
#include <cstdio>
#include <new>

#include "base/result.h"

namespace tosac::cli {

inline constexpr int kResourceFailure = 5;

constexpr int exit_code(Code code) {
  switch (code) {
    case Code::Usage: return 2;
    case Code::Malformed:
    case Code::Undefined: return 3;
    case Code::Unsupported: return 4;
    case Code::OutOfMemory:
    case Code::Device:
    case Code::Output: break;
  }
  return kResourceFailure;
}

// The body of a program's main(): reports any failure, and returns the exit code.
inline int run_program(const char* name, Result<int> (*run)(int, char**), int argc, char** argv) {
  // A write past `ulimit -f` then fails like any other, and its temporary file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const Result<int> status = run(argc, argv);
    if (status) return *status;
    fmt::print(stderr, "{}: error: {}\n", name, status.error().text());
    return exit_code(status.error().code);
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: error: out of memory\n", name);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: error: %s\n", name, error.what());
  }
  return kResourceFailure;
}

}  // namespace tosac::cli
