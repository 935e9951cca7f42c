#include "cli/shaders.h"

#include <filesystem>

#include "analysis/npy.h"
#include "analysis/npz.h"
#include "analysis/shaders.h"
#include "base/file.h"
#include "base/npy_header.h"

namespace tosac::cli {
namespace {

struct NamedFile {
  std::string name;
  std::string path;
};

// Names and paths may both hold '=', so the longest path that exists wins.
NamedFile split(const std::string& argument) {
  std::error_code ignored;
  const size_t first = argument.find('=');
  if (first == std::string::npos || std::filesystem::exists(argument, ignored))
    return {"", argument};
  size_t at = first;
  while (at != std::string::npos && !std::filesystem::exists(argument.substr(at + 1), ignored)) {
    at = argument.find('=', at + 1);
  }
  if (at == std::string::npos) at = first;
  return {argument.substr(0, at), argument.substr(at + 1)};
}

Result<> supply_values(Model& model, std::string_view shader, const SharedBytes& file) {
  if (is_npz(file.view()) && list_npz(file.view()))
    return malformed(
        "this is an .npz; save the values with numpy.save, or as the block's raw bytes");
  if (!is_npy(file.view())) return set_push_constants(model, shader, file.view());
  const NpyArray array = TRY(read_npy(file));
  // NumPy's default types, which the block's padding could otherwise hide.
  if (array.item_bytes > 4) {
    return malformed("the file holds {}; save 32-bit values, or else the block's raw bytes", array);
  }
  return set_push_constants(model, shader, array.data.view());
}

}  // namespace

Result<> supply_shaders(Model& model, const Arguments& arguments) {
  for (const std::string& argument : arguments.shaders) {
    const auto [name, path] = split(argument);
    const SharedBytes file = TRY(read_file(path));
    TRY(within("--shader " + argument, set_shader_code(model, name, file.view())));
  }
  for (const std::string& argument : arguments.push_constants) {
    const auto [name, path] = split(argument);
    const SharedBytes file = TRY(read_file(path));
    TRY(within("--push-constants " + argument, supply_values(model, name, file)));
  }
  return {};
}

std::vector<std::string> shader_paths(const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const auto* list : {&arguments.shaders, &arguments.push_constants}) {
    for (const std::string& argument : *list) paths.push_back(split(argument).path);
  }
  return paths;
}

}  // namespace tosac::cli
