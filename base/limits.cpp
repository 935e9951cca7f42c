#include "base/limits.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <memory>
#include <ranges>
#include <vector>

#include "base/text.h"

namespace tosac {
namespace {

constexpr int64_t kK = 1024;
constexpr int64_t kM = kK * kK;
constexpr int64_t kG = kK * kM;
constexpr int64_t kT = kK * kG;
constexpr std::string_view kSuffixes = "KMGT";
constexpr int64_t kExpansionPerFileByte = 16;

struct Row {
  std::string_view name;
  std::atomic<int64_t> value;
  int64_t most = int64_t{1} << 60;  // So that a limit and what is added to it cannot overflow.
};

// In the order of Limit. Ids and positions in a graph have 32 bits, and so has a kernel's index.
constinit Row rows[] = {
    {"file-bytes", 16 * kG},
    {"pipe-bytes", 2 * kG},
    {"expansion-bytes", 256 * kM},
    {"operators", kM, 256 * kM},
    {"nesting", 6, 64},
    {"tensor-bytes", 2 * kG - 1, 2 * kG - 1},
    {"memory-bytes", 32 * kG},
    {"work", 4 * kT},
    {"loop-trips", kM},
    {"unrolled-operators", 64 * kK, 256 * kM},
    {"folded-bytes", 256 * kM},
    {"npu-operations", 512 * kK, 4 * kM},
    {"npu-weights", 256 * kM},
    {"npu-check-steps", 256 * kM},
};
static_assert(std::size(rows) == std::to_underlying(Limit::NpuCheckSteps) + 1);

Row& row_of(Limit which) { return rows[std::to_underlying(which)]; }

std::string value_text(int64_t value) {
  std::string_view suffix;
  for (size_t i = 0; i < kSuffixes.size() && value >= kK && value % kK == 0; ++i) {
    value /= kK;
    suffix = kSuffixes.substr(i, 1);
  }
  return fmt::format("{}{}", value, suffix);
}

std::string remedy(Limit which) {
  const Row& row = row_of(which);
  return row.value < row.most ? fmt::format("--limit {}=N raises it", row.name)
                              : fmt::format("the limit {} can go no higher", row.name);
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

Result<int64_t> parse_value(const Row& row, std::string_view text) {
  uint64_t number = 0;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, number);
  const size_t power = last - end == 1 ? kSuffixes.find(static_cast<char>(*end & ~0x20)) + 1 : 0;
  if (error == std::errc::invalid_argument || (end != last && power == 0)) {
    return fail(Code::Usage, "{} is {}, but must be a whole number, which K, M, G or T may follow",
                row.name, quote(text));
  }
  if (error != std::errc() || std::cmp_greater(number, row.most >> (10 * power))) {
    return fail(Code::Usage, "{} can go no higher than {}", row.name, value_text(row.most));
  }
  return static_cast<int64_t>(number << (10 * power));
}

Result<Row*> find_row(std::string_view name) {
  Row* const row = std::ranges::find(rows, name, &Row::name);
  if (row != std::end(rows)) return row;
  if (name == "rank") return fail(Code::Usage, "rank is fixed by TOSA, and cannot be changed");
  Failure failure = fail(Code::Usage, "there is no limit {}", quote(name));
  failure.error().notes.push_back("the limits are " + limits_text());
  return failure;
}

}  // namespace

int64_t limit(Limit which) { return row_of(which).value.load(std::memory_order_relaxed); }

void set_limit(Limit which, int64_t value) {
  CHECK(value >= 0 && value <= row_of(which).most);
  row_of(which).value = value;
}

Result<> set_limits(std::string_view settings) {
  std::vector<std::pair<Row*, int64_t>> changes;
  for (const auto part : std::views::split(settings, ',')) {
    const std::string_view setting = trimmed(std::string_view(part));
    if (setting.empty()) continue;
    const size_t sign = setting.find('=');
    if (sign == std::string_view::npos) {
      return fail(Code::Usage, "{} is not NAME=VALUE, as in memory-bytes=16G", quote(setting));
    }
    Row* const row = TRY(find_row(trimmed(setting.substr(0, sign))));
    const int64_t value = TRY(parse_value(*row, trimmed(setting.substr(sign + 1))));
    changes.emplace_back(row, value);
  }
  for (const auto& [row, value] : changes) row->value = value;
  return {};
}

std::string limits_text() {
  std::string text;
  for (const Row& row : rows) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", row.name, value_text(row.value));
  }
  return text;
}

Failure past_limit(Limit which, std::string_view what) {
  return unsupported("{}, past the limit of {}; {}", what, value_text(limit(which)), remedy(which));
}

Result<> check_limit(Limit which, int64_t value, fmt::format_string<int64_t> what) {
  if (value <= limit(which)) return {};
  return past_limit(which, fmt::vformat(what.get(), fmt::make_format_args(value)));
}

int64_t expansion_budget(size_t file_bytes) {
  return limit(Limit::ExpansionBytes) + kExpansionPerFileByte * static_cast<int64_t>(file_bytes);
}

Result<> spend_expansion(int64_t& budget_bytes, uint64_t bytes, std::string_view what) {
  if (std::cmp_greater(bytes, budget_bytes)) {
    return unsupported(
        "{} expand past the limit of {} plus {} times the file's size, needing {} more bytes with "
        "{} left; {}",
        what, value_text(limit(Limit::ExpansionBytes)), kExpansionPerFileByte, bytes, budget_bytes,
        remedy(Limit::ExpansionBytes));
  }
  budget_bytes -= static_cast<int64_t>(bytes);
  return {};
}

}  // namespace tosac
