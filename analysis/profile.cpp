#include "analysis/profile.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "analysis/profile_file.h"
#include "base/text.h"

namespace tosac {
namespace {

constexpr std::string_view kOtherNpus[] = {"ethos-u55-32", "ethos-u55-64"};

Result<const ethosu::Accelerator*> find_npu(std::string_view name, Code if_unknown) {
  const std::string lower = lower_case(name);
  if (const ethosu::Accelerator* accelerator = ethosu::find_accelerator(lower)) return accelerator;
  Failure failure = std::ranges::contains(kOtherNpus, lower)
                        ? unsupported("target {}: this Ethos-U is not supported", quote(name))
                        : fail(if_unknown, "there is no target {}", quote(name));
  const auto names = std::views::transform(ethosu::accelerators(), &ethosu::Accelerator::name);
  failure.error().notes.push_back(
      fmt::format("the targets are vulkan, {}, or a profile's .toml file", fmt::join(names, ", ")));
  return failure;
}

Result<TargetProfile> find_profile(const std::string& name) {
  if (name == "vulkan") return TargetProfile{name};
  std::error_code ignored;
  if (ethosu::find_accelerator(name) == nullptr &&
      (lower_case(name).ends_with(".toml") || std::filesystem::is_regular_file(name, ignored))) {
    ProfileFile file = TRY(read_profile_file(name));
    file.profile.accelerator = TRY(within(name, find_npu(file.npu, Code::Malformed)));
    return file.profile;
  }
  const ethosu::Accelerator* accelerator = TRY(find_npu(name, Code::Usage));
  return TargetProfile{.name = std::string(accelerator->name), .accelerator = accelerator};
}

}  // namespace

Result<TargetProfile> load_profile(const std::string& name, const ethosu::SystemOptions& given) {
  TargetProfile profile = TRY(find_profile(name));
  ethosu::SystemOptions& system = profile.system;
  system.configs.append_range(given.configs);
  if (!given.system_config.empty()) system.system_config = given.system_config;
  if (!given.memory_mode.empty()) system.memory_mode = given.memory_mode;
  system.arena_cache_bytes = given.arena_cache_bytes;
  return profile;
}

}  // namespace tosac
