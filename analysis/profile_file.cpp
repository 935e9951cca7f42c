#include "analysis/profile_file.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "analysis/toml.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"

namespace tosac {
namespace {

// The parser recurses once for each part of a dotted key.
constexpr size_t kMaxProfileBytes = 16384;
// MLIA's keys that mean nothing here. The NPU comes from the target and `mac`, as it does there.
constexpr std::string_view kUnusedKeys[] = {"components", "backend", "host_platform"};

// Hands out each key once, so that those left over are unknown.
class Keys {
 public:
  // MLIA's older profiles have no [config], and their `config` is the path of an .ini file.
  explicit Keys(const toml::table& file) {
    for (const auto& [key, value] : file) keys_[key.str()] = &value;
    const auto config = find("config");
    if (config == keys_.end() || !config->second->is_table()) return;
    const toml::table& section = *config->second->as_table();
    keys_.erase(config);
    for (const auto& [key, value] : section) keys_.try_emplace(key.str(), &value);
  }

  template <typename T>
  Result<std::optional<T>> take(std::string_view key) {
    const auto found = find(key);
    if (found == keys_.end()) return std::nullopt;
    const auto entry = keys_.extract(found);
    if (std::optional<T> value = entry.mapped()->value_exact<T>()) return value;
    return malformed("line {}: {} must be {}", entry.mapped()->source().begin.line, key,
                     std::is_integral_v<T> ? "a whole number, without quotes" : "text in quotes");
  }

  template <typename T>
  Result<T> require(std::string_view key) {
    if (std::optional<T> value = TRY(take<T>(key))) return *std::move(value);
    return malformed("the profile has no {}", key);
  }

  [[nodiscard]] std::vector<std::string> warnings(std::string_view path) const {
    std::vector<std::string> found;
    for (const auto& [key, value] : keys_) {
      if (std::ranges::contains(kUnusedKeys, lower_case(key))) continue;
      found.push_back(fmt::format("{}: line {}: a profile has no setting {}, so it is ignored",
                                  path, value->source().begin.line, quote(key)));
    }
    return found;
  }

 private:
  using Map = std::map<std::string_view, const toml::node*>;

  // In another letter case, if it is not there in its own.
  Map::iterator find(std::string_view key) {
    if (const auto exact = keys_.find(key); exact != keys_.end()) return exact;
    return std::ranges::find(keys_, key, [](const auto& each) { return lower_case(each.first); });
  }

  Map keys_;
};

// MLIA looks only in the working folder.
std::string locate_config(const std::string& config, const std::filesystem::path& profile) {
  const std::filesystem::path beside = profile.parent_path() / config;
  std::error_code ignored;
  return !std::filesystem::exists(config, ignored) && std::filesystem::exists(beside, ignored)
             ? beside.string()
             : config;
}

}  // namespace

Result<ProfileFile> parse_profile(const std::string& path, std::string_view text) {
  if (text.size() > kMaxProfileBytes) {
    return malformed("it has {} bytes, but a profile is a TOML file of at most {}", text.size(),
                     kMaxProfileBytes);
  }
  text = TRY(utf8_text(text));
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    return malformed("line {}: this is not TOML: {}", parsed.error().source().begin.line,
                     parsed.error().description());
  }
  Keys keys(parsed.table());
  std::optional<std::string> family = TRY(keys.take<std::string>("target_type"));
  if (const auto older = TRY(keys.take<std::string>("target"))) family = older;
  if (!family) return malformed("the profile has no target_type");
  if (!lower_case(*family).starts_with("ethos-u")) {
    return unsupported("the profile is for {}, but only those for an Ethos-U are supported",
                       quote(*family));
  }
  const int64_t macs = TRY(keys.require<int64_t>("mac"));
  TargetProfile profile;
  profile.name = TRY(keys.take<std::string>("profile_name")).value_or("");
  if (profile.name.empty()) profile.name = std::filesystem::path(path).stem();
  profile.description = TRY(keys.take<std::string>("description")).value_or("");
  profile.system.system_config = TRY(keys.require<std::string>("system_config"));
  profile.system.memory_mode = TRY(keys.require<std::string>("memory_mode"));
  const std::string config = TRY(keys.take<std::string>("config")).value_or("");
  if (!config.empty()) profile.system.configs = {locate_config(config, path)};
  profile.warnings = keys.warnings(path);
  return ProfileFile{std::move(profile), fmt::format("{}-{}", *family, macs)};
}

Result<ProfileFile> read_profile_file(const std::string& path) {
  const SharedBytes file = TRY(read_file(path));
  return within(path, parse_profile(path, text_of(file.view())));
}

}  // namespace tosac
