#pragma once

// What most source files include. targets.cmake has it compiled once. <chrono>, <filesystem> and
// <fmt/ranges.h> stay out, as they leave work for every file that uses the result.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>
