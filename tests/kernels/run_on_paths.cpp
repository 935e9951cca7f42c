// run_on_paths MODEL FOLDER INPUT...
// Runs a model on every kernel path with poisoned scratch memory, for `./dev conformance --paths`.
// Inputs are raw bytes. FOLDER/paths/NAME gets the .npy outputs of each path.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "analysis/execution.h"
#include "analysis/npy.h"
#include "base/file.h"
#include "tests/kernels/paths.h"

namespace tosac {
namespace {

Result<> run_on_path(const Model& model, std::span<const Tensor> inputs, std::string_view path,
                     const std::filesystem::path& folder) {
  // Most paths give most operators the same shader, which the cache then compiles once.
  const Engine engine = TRY(Engine::open({.backend = Backend::Compute,
                                          .device = {.cache_dir = folder / "cache", .poison = true},
                                          .plan = forced(path)}));
  const std::vector<Tensor> outputs = TRY(TRY(engine.prepare(model)).run(inputs));
  std::string name(path.empty() ? "default" : path);
  std::ranges::replace(name, ',', '+');  // Arm's verifier splits file names at commas.
  const std::filesystem::path results = folder / "paths" / name;
  std::filesystem::create_directories(results);
  for (size_t i = 0; i < outputs.size(); ++i) {
    TRY(write_file(results / fmt::format("output_{}.npy", i), write_npy(outputs[i])));
  }
  return {};
}

Result<> run_on_paths(std::span<char*> arguments) {
  if (arguments.size() < 2) return fail(Code::Usage, "usage: run_on_paths MODEL FOLDER INPUT...");
  const Model model = TRY(load_model(std::string(arguments[0])));
  const Graph& graph = model.graph;
  if (arguments.size() != 2 + graph.inputs.size())
    return fail(Code::Usage, "wrong count of inputs");
  std::vector<Tensor> inputs;
  inputs.reserve(graph.inputs.size());
  for (const Port& input : graph.inputs) {
    inputs.push_back({graph.type(input.value), TRY(read_file(arguments[2 + inputs.size()]))});
  }
  for (const std::string_view path : kPaths) {
    TRY(within(std::string(path), run_on_path(model, inputs, path, arguments[1])));
  }
  return {};
}

}  // namespace
}  // namespace tosac

int main(int argc, char** argv) try {
  const tosac::Result<> done = tosac::run_on_paths({argv + 1, argv + argc});
  if (!done) fmt::println(stderr, "{}", done.error().text());
  return done ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
