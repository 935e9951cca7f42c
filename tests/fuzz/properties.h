#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "base/result.h"
#include "tests/fuzz/targets.h"

namespace tosac::fuzz {

[[noreturn]] inline void broken(std::string_view property, std::string_view detail = {}) {
  fmt::println(stderr, "broken property: {}: {}", property, detail);
  std::abort();
}

// For a step that cannot fail once those before it have not.
template <typename T>
T must(std::string_view property, Result<T> result) {
  if (!result) broken(property, result.error().text());
  return *std::move(result);
}

// The same for one that may still meet one of the lowered limits.
template <typename T>
Result<T> must_within_limits(std::string_view property, Result<T> result) {
  if (!result && result.error().text().contains("--limit")) return result;
  return must(property, std::move(result));
}

// Gives the first failure, but goes on after it.
inline Result<> run_chosen(Choice choice, std::initializer_list<std::function<Result<>()>> uses) {
  Result<> first;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (!choice.takes(i, uses.size())) continue;
    const Result<> result = uses.begin()[i]();
    if (first) first = result;
  }
  return first;
}

}  // namespace tosac::fuzz
