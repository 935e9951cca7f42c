#include "tosa/inference.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace tosac {

bool Inference::limit(std::string_view what, int64_t value, int64_t maximum) {
  if (value > maximum) {
    report(Code::Unsupported,
           fmt::format("{} is {}, past the limit of {} for TOSA level 8K", what, value, maximum));
  }
  return value <= maximum;
}

bool Inference::require_at_least(Arg arg, int64_t minimum) {
  const std::vector<int64_t> values = integers(arg);
  return require(std::ranges::all_of(values, [&](int64_t value) { return value >= minimum; }),
                 "{} is {}, but each value must be at least {}", arg, values, minimum);
}

bool Inference::limit_each(Arg arg, int64_t maximum) {
  return limit(format_as(arg), std::ranges::max(integers(arg)), maximum);
}

void Inference::require_zero_point(Arg arg) {
  if (type(arg).dtype == DType::Int8 || !is_constant(arg)) return;
  const double zero_point = constant(arg).real(0);
  require(zero_point == 0, "{} is {}, but must be 0 for {}", arg, zero_point, type(arg).dtype);
}

void Inference::report(Code code, std::string message) {
  problems_.push_back({code, describe(), std::move(message)});
}

}  // namespace tosac
