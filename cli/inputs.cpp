#include "cli/inputs.h"

#include <algorithm>

#include "analysis/inspect/op_counts.h"
#include "base/figures.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "cli/shaders.h"
#include "pte/program.h"

namespace tosac::cli {
namespace {

Result<SharedBytes> payload_of(const SharedBytes& file, size_t number) {
  if (!pte::is_pte(file.view()))
    return fail(Code::Usage, "#{} names a delegate, but this is no ExecuTorch program", number);
  const pte::Program program = TRY(pte::read(file));
  const std::vector<const pte::Delegate*> delegates = program.delegates();
  if (number < delegates.size()) return delegates[number]->payload;
  return fail(Code::Usage, "there is no delegate {}: the program has {}, numbered from 0", number,
              counted(delegates.size(), "delegate"));
}

Result<SharedBytes> only_payload_of(const SharedBytes& file, const std::string& path) {
  const pte::Program program = TRY(pte::read(file));
  const std::vector<const pte::Delegate*> delegates = program.delegates();
  if (delegates.size() != 1) {
    Failure failure = unsupported("this ExecuTorch program has {}, and tosac takes one at a time",
                                  counted(delegates.size(), "delegate"));
    failure.error().notes.push_back(
        delegates.empty()
            ? "all of its work is on ExecuTorch's CPU kernels, which tosac does not have"
            : fmt::format("name one, as in {}#0; `tosac inspect` lists them", path));
    return failure;
  }
  const pte::Method& method = *std::ranges::find_if(
      program.methods, [](const pte::Method& each) { return !each.delegates.empty(); });
  inspect::OpCounts left_out;
  for (const pte::Call& call : method.calls) ++left_out[call.name];
  if (--left_out[delegates[0]->backend] <= 0) left_out.erase(delegates[0]->backend);
  fmt::print(stderr, "tosac: note: {}: taking its one delegate, {}{}\n", printable(path),
             excerpt(delegates[0]->backend),
             left_out.empty() ? "" : ", and leaving out " + inspect::counts_text(left_out));
  return delegates[0]->payload;
}

}  // namespace

Result<SharedBytes> read_model_file(const std::string& path) {
  const auto [file, delegate] = parse_model_path(path);
  const SharedBytes bytes = TRY(read_file(file));
  return delegate ? within(file, payload_of(bytes, *delegate)) : bytes;
}

Result<SharedBytes> read_runnable_file(const std::string& path) {
  const SharedBytes bytes = TRY(read_model_file(path));
  return pte::is_pte(bytes.view()) ? within(path, only_payload_of(bytes, path)) : bytes;
}

void print_warnings(const std::string& path, const Model& model) {
  for (const std::string& warning : model.warnings) {
    fmt::print(stderr, "tosac: warning: {}: {}\n", printable(path), printable(warning));
  }
}

Result<Model> open_model(const std::string& path, const SharedBytes& file) {
  Model model = TRY(within(path, load_model(file)));
  print_warnings(path, model);
  return model;
}

std::vector<std::string> input_paths(const Arguments& arguments) {
  std::vector<std::string> paths = {arguments.model, arguments.artifact, arguments.target};
  for (const std::string& input : arguments.inputs) {
    paths.push_back(input);
    // Any '=' may be the one that ends a name.
    for (size_t at = input.find('='); at != std::string::npos; at = input.find('=', at + 1))
      paths.push_back(input.substr(at + 1));
  }
  paths.append_range(shader_paths(arguments));
  paths.append_range(arguments.system.configs);
  return paths;
}

}  // namespace tosac::cli
