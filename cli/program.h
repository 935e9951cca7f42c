#pragma once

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
int run_program(const char* name, Result<int> (*run)(int, char**), int argc, char** argv);

}  // namespace tosac::cli
