#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

// The limits of docs/limits.md. Like the system's resource limits they belong to the process, and
// not to one call: a model meets them in every layer, from its file to its last run.
namespace tosac {

enum class Limit {
  FileBytes,
  PipeBytes,
  ExpansionBytes,
  Operators,
  Nesting,
  TensorBytes,
  MemoryBytes,
  Work,
  LoopTrips,
  UnrolledOperators,
  FoldedBytes,
  NpuOperations,
  NpuWeights,
  NpuCheckSteps,
};

int64_t limit(Limit which);

// Any thread may set a limit at any time. `value` must be one that set_limits() would take.
void set_limit(Limit which, int64_t value);

// Takes "memory-bytes=16G,operators=2M". A failure is Code::Usage, and changes nothing.
Result<> set_limits(std::string_view settings);

// "file-bytes=16G, pipe-bytes=2G, ...", as they are now.
std::string limits_text();

// Code::Unsupported. `what` gives the value met, as in "the file has 123 bytes", and the rest of
// the message gives the limit and how to raise it.
Failure past_limit(Limit which, std::string_view what);

// Refuses a `value` above the limit. `what` has one {} for it.
Result<> check_limit(Limit which, int64_t value, fmt::format_string<int64_t> what);

// Splats, shared parts, calls and compression let a small file stand for a vast model. So a reader
// starts with this budget, and takes from it whatever it builds. `what` is a plural.
int64_t expansion_budget(size_t file_bytes);
Result<> spend_expansion(int64_t& budget_bytes, uint64_t bytes, std::string_view what);

// Changes a limit for as long as it lives.
class ScopedLimit {
 public:
  ScopedLimit(Limit which, int64_t value) : which_(which), before_(limit(which)) {
    set_limit(which, value);
  }
  ScopedLimit(const ScopedLimit&) = delete;
  ScopedLimit& operator=(const ScopedLimit&) = delete;
  ~ScopedLimit() { set_limit(which_, before_); }

 private:
  Limit which_;
  int64_t before_;
};

}  // namespace tosac
