#include "analysis/npz.h"

#include <algorithm>
#include <charconv>

namespace tosac {
namespace {

constexpr std::string_view kExtension = ".npy";
constexpr std::string_view kUnnamed = "arr_";

std::optional<size_t> position_of(std::string_view name) {
  if (!name.starts_with(kUnnamed)) return std::nullopt;
  name.remove_prefix(kUnnamed.size());
  size_t position = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), position);
  if (error != std::errc() || end != name.end()) return std::nullopt;
  return position;
}

}  // namespace

// An empty archive has only its last record.
bool is_npz(Bytes file) { return is_zip(file) || text_of(file).starts_with("PK\5\6"); }

Result<std::vector<NpzMember>> list_npz(Bytes file) {
  std::vector<NpzMember> members;
  const std::vector<ZipEntry> entries = TRY(list_zip(file));
  for (const ZipEntry& entry : entries) {
    // The Finder adds a shadow of each file that it compresses.
    if (!entry.name.ends_with(kExtension) || entry.name.starts_with("__MACOSX/")) continue;
    const std::string name = entry.name.substr(0, entry.name.size() - kExtension.size());
    members.push_back({name, position_of(name), entry});
  }
  if (members.empty()) {
    return malformed("this zip archive holds no .npy array; save the arrays with numpy.savez");
  }
  std::ranges::stable_sort(members, {}, &NpzMember::position);
  return members;
}

Result<SharedBytes> read_member(const SharedBytes& file, const NpzMember& member) {
  return extract(file, member.entry);
}

}  // namespace tosac
