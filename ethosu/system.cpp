#include "ethosu/system.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/file.h"
#include "base/text.h"
#include "ethosu/ini.h"

namespace tosac::ethosu {
namespace {

constexpr std::string_view kBuiltInName = "Arm/vela.ini";
constexpr std::string_view kBuiltIn =
#include "embedded/systems.ini.inc"
    ;
// Vela's file sets no limit here, but MLIA's does, and a board always has one.
constexpr std::string_view kMliaCache = "[Memory_Mode.Dedicated_Sram]\narena_cache_size=393216";

constexpr std::string_view kMemories[] = {"Sram", "Dram", "OnChipFlash", "OffChipFlash"};
constexpr std::string_view kPorts[] = {"Axi0", "Axi1"};

// Hands out each key of a section once, so that those left over are unknown.
class Settings {
 public:
  explicit Settings(IniSection section) : section_(std::move(section)) {}

  template <typename T>
  Result<std::optional<T>> number(std::string_view key, T lowest, T highest) {
    const auto value = take(key);
    if (!value) return std::nullopt;
    const std::string_view text = value->text;
    T number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error == std::errc() && end == text.end() && number >= lowest && number <= highest) {
      return number;
    }
    return wrong(*value, fmt::format("a {}number from {} to {}",
                                     std::is_integral_v<T> ? "whole " : "", lowest, highest));
  }

  // An index into `names`. The first is the default.
  Result<size_t> choice(std::string_view key, std::span<const std::string_view> names) {
    const auto value = take(key);
    if (!value) return 0;
    const auto found = std::ranges::find(names, lower_case(value->text), lower_case);
    if (found != names.end()) return found - names.begin();
    return wrong(*value, fmt::format("one of {}", fmt::join(names, ", ")));
  }

  [[nodiscard]] Result<> require_none_left() const {
    if (section_.empty()) return {};
    const IniValue& value = section_.begin()->second;
    return within<void>(value.origin, malformed("there is no setting {}", quote(value.key)));
  }

 private:
  std::optional<IniValue> take(std::string_view key) {
    auto entry = section_.extract(lower_case(key));
    if (entry.empty()) return std::nullopt;
    return std::move(entry.mapped());
  }

  static Failure wrong(const IniValue& value, std::string_view wanted) {
    const Failure failure =
        malformed("{} is {}, but must be {}", value.key, quote(value.text), wanted);
    return Failure(failure.error().within(value.origin));
  }

  IniSection section_;
};

int64_t address_space_bytes(const Accelerator& accelerator) {
  return int64_t{1} << (accelerator.family == Family::U55 ? 32 : 40);
}

Result<Ini> read_configs(std::span<const std::string> paths) {
  Ini ini;
  if (paths.empty()) {
    TRY(read_ini(kBuiltInName, kBuiltIn, ini));
    TRY(read_ini(kBuiltInName, kMliaCache, ini));
  }
  for (const std::string& path : paths) {
    const SharedBytes file =
        path == kBuiltInName ? SharedBytes(nullptr, bytes_of(kBuiltIn)) : TRY(read_file(path));
    TRY(read_ini(path, text_of(file.view()), ini));
  }
  return ini;
}

// Gives `name` the section's own spelling.
Result<Settings> open_section(const Ini& ini, std::string_view kind, const std::string& prefix,
                              std::string& name) {
  if (const auto found = find_section(ini, prefix + name); found != ini.end()) {
    name = found->first.substr(prefix.size());
    return Settings(TRY(with_inherited(ini, found->first)));
  }
  std::vector<std::string> names;
  for (const auto& [title, section] : ini) {
    if (lower_case(title).starts_with(lower_case(prefix)))
      names.push_back(excerpt(title.substr(prefix.size())));
  }
  Failure failure = fail(Code::Usage, "there is no {} {}", kind, quote(name));
  failure.error().notes.push_back(
      names.empty() ? fmt::format("no file has a [{}NAME]; Arm's are in {}", prefix, kBuiltInName)
                    : fmt::format("choose one of {}", fmt::join(names, ", ")));
  return failure;
}

Result<Memory> read_memory(Settings& settings, const std::string& name, int port_bytes) {
  constexpr int kMost = 1 << 20;
  const double scale = TRY(settings.number(name + "_clock_scale", 1e-6, 1e3)).value_or(1);
  const int ports = TRY(settings.number(name + "_ports_used", 0, 64)).value_or(1);
  const int buses = std::max(ports, 1);
  Memory memory{name, port_bytes * buses * scale};
  memory.burst_bytes = TRY(settings.number(name + "_burst_length", 1, kMost)).value_or(1);
  memory.read_latency = TRY(settings.number(name + "_read_latency", 0, kMost)).value_or(0);
  memory.write_latency = TRY(settings.number(name + "_write_latency", 0, kMost)).value_or(0);
  const int reads = TRY(settings.number(name + "_max_reads", 0, kMost)).value_or(1);
  const int writes = TRY(settings.number(name + "_max_writes", 0, kMost)).value_or(1);
  memory.reads_in_flight = buses * std::max(reads, 1);
  memory.writes_in_flight = buses * std::max(writes, 1);
  return memory;
}

Result<> read_system_config(Settings settings, System& system) {
  system.clock_hz = TRY(settings.number("core_clock", 1.0, 1e12)).value_or(1);
  std::vector<Memory> memories;
  memories.reserve(std::size(kMemories));
  for (const std::string_view name : kMemories) {
    memories.push_back(
        TRY(read_memory(settings, std::string(name), system.accelerator->port_bytes)));
  }
  system.ports[0] = memories[TRY(settings.choice("axi0_port", kMemories))];
  system.ports[1] = memories[TRY(settings.choice("axi1_port", kMemories))];
  return settings.require_none_left();
}

Result<> read_memory_mode(Settings settings, System& system) {
  system.constants_port = TRY(settings.choice("const_mem_area", kPorts));
  system.arena_port = TRY(settings.choice("arena_mem_area", kPorts));
  system.cache_port = TRY(settings.choice("cache_mem_area", kPorts));
  system.cache_bytes = TRY(
      settings.number<int64_t>("arena_cache_size", 0, address_space_bytes(*system.accelerator)));
  // One memory behind both ports is no faster through either.
  if (system.ports[0].name == system.ports[1].name) system.cache_port = system.arena_port;
  return settings.require_none_left();
}

Result<> check_placement(const System& system) {
  const std::string& arena = system.ports[system.arena_port].name;
  const std::string& cache = system.ports[system.cache_port].name;
  const auto refuse = [&](std::string_view what, std::string_view memory, std::string_view rule) {
    return fail(Code::Usage, "memory mode {} puts the {} in the {} of {}, but it must be in {}",
                quote(system.memory_mode), what, memory, quote(system.system_config), rule);
  };
  if (arena != "Sram" && arena != "Dram") return refuse("arena", arena, "Sram or Dram");
  if (cache != "Sram") return refuse("cache", cache, "Sram");
  return {};
}

const char* default_system_config(const Accelerator& accelerator) {
  switch (accelerator.family) {
    case Family::U55: return "Ethos_U55_High_End_Embedded";
    case Family::U65: return "Ethos_U65_High_End";
    case Family::U85: break;
  }
  return accelerator.macs_per_core <= 128   ? "Ethos_U85_SYS_DRAM_Low"
         : accelerator.macs_per_core <= 512 ? "Ethos_U85_SYS_DRAM_Mid"
                                            : "Ethos_U85_SYS_DRAM_High";
}

std::string or_else(const std::string& name, const char* other) {
  return name.empty() ? other : name;
}

}  // namespace

System default_system(const Accelerator& accelerator) {
  Result<System> system = load_system(accelerator, {});
  CHECK(system.has_value());
  return *std::move(system);
}

Result<System> load_system(const Accelerator& accelerator, const SystemOptions& options) {
  const bool is_u55 = accelerator.family == Family::U55;
  System system{
      .accelerator = &accelerator,
      .system_config = or_else(options.system_config, default_system_config(accelerator)),
      .memory_mode = or_else(options.memory_mode, is_u55 ? "Shared_Sram" : "Dedicated_Sram_384KB")};
  const Ini ini = TRY(read_configs(options.configs));
  Settings config =
      TRY(open_section(ini, "system configuration", "System_Config.", system.system_config));
  TRY(read_system_config(std::move(config), system));
  Settings mode = TRY(open_section(ini, "memory mode", "Memory_Mode.", system.memory_mode));
  TRY(read_memory_mode(std::move(mode), system));
  TRY(check_placement(system));
  if (const auto bytes = options.arena_cache_bytes) {
    if (*bytes < 0 || *bytes > address_space_bytes(accelerator)) {
      return fail(Code::Usage, "the arena cache size is {}, but on {} must be from 0 to {}", *bytes,
                  accelerator.name, address_space_bytes(accelerator));
    }
    system.cache_bytes = bytes;
  }
  return system;
}

}  // namespace tosac::ethosu
