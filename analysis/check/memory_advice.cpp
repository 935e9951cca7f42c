#include <fmt/ranges.h>

#include "analysis/check/advice.h"
#include "analysis/check/costs.h"

namespace tosac::check {
namespace {

constexpr double kWorthwhileSaving = 0.02;

// Options to give after the user's own. What is compiled is what they would get.
struct Change {
  std::string memory_mode;
  std::optional<int64_t> arena_cache_bytes;

  [[nodiscard]] std::string flags() const {
    std::vector<std::string> parts;
    if (!memory_mode.empty()) parts.push_back("--memory-mode " + memory_mode);
    if (arena_cache_bytes)
      parts.push_back(fmt::format("--arena-cache-size {}", *arena_cache_bytes));
    return fmt::to_string(fmt::join(parts, " "));
  }
};

// Nothing if the system has no such mode, or the model does not fit in it.
std::optional<Performance> try_change(const Subject& subject, const Change& change) {
  ethosu::SystemOptions wanted = subject.profile.system;
  if (!change.memory_mode.empty()) wanted.memory_mode = change.memory_mode;
  if (change.arena_cache_bytes) wanted.arena_cache_bytes = change.arena_cache_bytes;
  const Result<ethosu::System> system = ethosu::load_system(*subject.profile.accelerator, wanted);
  if (!system) return std::nullopt;
  return try_compiling(subject.prepared, {*system, subject.options.goal, subject.options.passes});
}

// Nothing unless it saves enough, within `sram_bytes`.
std::optional<Advice> offer_if_faster(const Subject& subject, const Change& change, double cycles,
                                      std::optional<int64_t> sram_bytes) {
  const std::optional<Performance> other = try_change(subject, change);
  if (!other || other->total.cycles > cycles * (1 - kWorthwhileSaving)) return std::nullopt;
  const int64_t bytes = change.memory_mode.empty() ? other->fast_scratch_bytes : other->all_bytes();
  if (bytes > sram_bytes.value_or(INT64_MAX)) return std::nullopt;
  return Advice{
      .kind = "memory-mode",
      .message = fmt::format("With {}, in {} bytes of SRAM, the model takes {}, {:.0f}% fewer.",
                             change.flags(), grouped(bytes), cycles_text(other->total.cycles),
                             100 * (1 - other->total.cycles / cycles)),
      .cycles_after = other->total.cycles};
}

}  // namespace

std::optional<Advice> advise_on_memory(const Subject& subject, const Performance& performance) {
  const ethosu::System& system = subject.options.system;
  const size_t slow_port = system.has_fast_scratch() ? system.arena_port : system.constants_port;
  if (system.ports[slow_port].name == "Sram" || performance.total.bounded_cycles[slow_port] == 0 ||
      !is_small(subject.prepared)) {
    return std::nullopt;
  }
  const double cycles = performance.total.cycles;
  const std::optional<int64_t> budget = system.cache_bytes;
  const std::optional<int64_t> rest = budget.transform(
      [&](int64_t bytes) { return bytes - performance.command_bytes - performance.weights_bytes; });
  if (rest.value_or(1) > 0) {
    if (auto advice = offer_if_faster(subject, {"Sram_Only", rest}, cycles, budget)) return advice;
  }
  if (!budget || !system.has_fast_scratch()) return std::nullopt;
  return offer_if_faster(subject, {"", 2 * *budget}, cycles, std::nullopt);
}

std::vector<Advice> advise_on_fitting(const Subject& subject) {
  const ethosu::System& system = subject.options.system;
  std::vector<Advice> advice;
  if (!system.cache_bytes || system.has_fast_scratch()) return advice;
  const auto offer = [&](const Change& change) {
    const std::optional<Performance> other = try_change(subject, change);
    if (!other) return;
    const std::string spilled = change.memory_mode.empty()
                                    ? ""
                                    : fmt::format(", which keeps {} bytes of scratch in DRAM",
                                                  grouped(other->scratch_bytes));
    advice.push_back(
        {.kind = "memory-mode",
         .severity = Severity::Warning,
         .message = fmt::format("The model fits with {}{}, and takes {}.", change.flags(), spilled,
                                cycles_text(other->total.cycles)),
         .cycles_after = other->total.cycles});
  };
  offer({"Dedicated_Sram", system.cache_bytes});
  ethosu::CompileOptions smallest = {system, ethosu::Goal::Size, subject.options.passes};
  smallest.system.cache_bytes.reset();
  if (const auto least = try_compiling(subject.prepared, smallest))
    offer({"", least->scratch_bytes});
  return advice;
}

}  // namespace tosac::check
