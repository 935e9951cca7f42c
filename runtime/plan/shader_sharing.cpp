#include "runtime/plan/shader_sharing.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace tosac::plan {
namespace {

// More would crowd the registers.
constexpr size_t kMaxParameters = 32;

// False, with nothing added, if the family cannot share one shader.
bool share(std::span<const ShaderDraft> drafts, const std::vector<size_t>& family,
           const DeviceCaps& caps, SharedShaders& shared) {
  const ShaderDraft& first = drafts[family.front()];
  std::map<std::vector<int32_t>, size_t> parameters;  // By the value that each member gives it.
  std::vector<std::optional<size_t>> replacements(first.literals.size());
  std::vector<int32_t> values(family.size());
  for (size_t hole = 0; hole < first.literals.size(); ++hole) {
    for (size_t i = 0; i < family.size(); ++i) values[i] = drafts[family[i]].literals[hole];
    if (std::ranges::count(values, values.front()) == std::ssize(values)) continue;
    replacements[hole] = parameters.try_emplace(values, parameters.size()).first->second;
  }
  const bool has_room = std::cmp_less(first.bindings, caps.max_storage_buffers);
  if (parameters.size() > (has_room ? kMaxParameters : 0)) return false;
  for (size_t i = 0; i < family.size(); ++i) {
    shared.indices[family[i]] = shared.shaders.size();
    std::vector<int32_t>& own = shared.parameters[family[i]];
    own.resize(parameters.size());
    for (const auto& [all, parameter] : parameters) own[parameter] = all[i];
  }
  shared.shaders.push_back(complete_glsl(first, replacements, caps));
  return true;
}

}  // namespace

SharedShaders share_shaders(std::span<const ShaderDraft> drafts, const DeviceCaps& caps) {
  std::unordered_map<std::string_view, size_t> numbers;
  std::vector<std::vector<size_t>> families;
  for (size_t i = 0; i < drafts.size(); ++i) {
    const auto [entry, added] = numbers.try_emplace(drafts[i].text, families.size());
    if (added) families.emplace_back();
    families[entry->second].push_back(i);
  }
  SharedShaders shared = {.indices = std::vector<size_t>(drafts.size()),
                          .parameters = std::vector<std::vector<int32_t>>(drafts.size())};
  for (const std::vector<size_t>& family : families) {
    if (share(drafts, family, caps, shared)) continue;
    std::map<std::vector<int32_t>, std::vector<size_t>> twins;
    for (const size_t member : family) twins[drafts[member].literals].push_back(member);
    for (const auto& [literals, members] : twins) share(drafts, members, caps, shared);
  }
  return shared;
}

}  // namespace tosac::plan
