#include "cli/diff.h"

#include <algorithm>
#include <utility>

#include "analysis/inspect/diff/merged.h"
#include "analysis/inspect/op_counts.h"
#include "analysis/inspect/program_outline.h"
#include "cli/ethosu.h"
#include "cli/inputs.h"
#include "cli/tensors.h"
#include "cli/views.h"

namespace tosac::cli {
namespace {

using diff::Subject;

Result<Subject> open_subject(const std::string& path, const SharedBytes& file) {
  Subject subject = {path, TRY(within(path, inspect::open_document(file)))};
  if (const Model* model = subject.model()) print_warnings(path, *model);
  return subject;
}

// The arguments as the commands for one model take them.
Arguments arguments_for(const Subject& subject, Arguments arguments) {
  arguments.model = subject.name;
  return arguments;
}

Result<std::array<Subject, 2>> open_subjects(const Arguments& arguments) {
  std::array<Subject, 2> subjects;
  for (size_t i = 0; const std::string& path : {arguments.model, arguments.artifact}) {
    const SharedBytes file = TRY(read_model_file(path));
    subjects[i++] = TRY(open_subject(path, file));
  }
  return subjects;
}

// What a program does beyond one call of a delegate, and quantising for it. Empty if nothing.
std::string further_work(const pte::Program& program) {
  inspect::OpCounts counts;
  for (bool has_delegated = false; const pte::Call& call : program.methods[0].calls) {
    const bool is_first = call.delegate && !std::exchange(has_delegated, true);
    if (!is_first && !inspect::quantisation_of(call)) ++counts[call.name];
  }
  return counts.empty() ? "" : inspect::counts_text(counts, 4);
}

// The main method's first call of a delegate, if the program has no other delegate.
std::optional<size_t> sole_delegate_call(const Subject& subject) {
  const pte::Program* program = subject.program();
  if (program == nullptr || program->delegates().size() != 1) return std::nullopt;
  const std::vector<pte::Call>& calls = program->methods[0].calls;
  const auto call = std::ranges::find(calls, 0U, &pte::Call::delegate);
  return call == calls.end() ? std::nullopt : std::optional<size_t>(call - calls.begin());
}

// Replaces each program of one delegate with its payload, and returns those programs.
Result<std::vector<Subject>> take_payloads(std::array<Subject, 2>& subjects) {
  std::vector<Subject> programs;
  for (Subject& subject : subjects) {
    if (!sole_delegate_call(subject)) continue;
    const SharedBytes file = TRY(read_runnable_file(subject.name));
    Subject payload = TRY(open_subject(subject.name + "#0", file));
    programs.push_back(std::exchange(subject, std::move(payload)));
  }
  return programs;
}

// `found` is between payloads that stood for `programs`, which may differ in the rest.
Result<diff::Diff> with_programs(diff::Diff found, std::vector<Subject> programs,
                                 const PassOptions& passes) {
  if (programs.size() == 2) {
    diff::Diff whole = TRY(diff::compare(std::move(programs[0]), std::move(programs[1]), passes));
    found.call = sole_delegate_call(whole.a).value_or(0);
    whole.delegates.clear();
    whole.delegates.push_back(std::move(found));
    return whole;
  }
  for (const Subject& subject : programs) {
    const std::string work = further_work(*subject.program());
    if (!work.empty())
      found.left_out = fmt::format("Beyond that delegate, the program runs {}.", work);
  }
  return found;
}

Result<> resize(std::array<Subject, 2>& subjects, const Arguments& arguments) {
  bool has_model = false;
  for (Subject& subject : subjects) {
    Model* model = std::get_if<Model>(&subject.document.contents);
    if (model == nullptr) continue;
    has_model = true;
    TRY(resize_model(*model, arguments_for(subject, arguments)));
  }
  if (has_model || arguments.input_shapes.empty()) return {};
  return fail(Code::Usage,
              "--input-shape cannot resize compiled files; give it to `tosac convert`");
}

size_t count_inputs(const Subject& subject) {
  if (const Model* model = subject.model()) return model->graph.inputs.size();
  return subject.executable() == nullptr ? 0 : subject.executable()->inputs.size();
}

Result<std::vector<Tensor>> read_inputs_of(Subject& subject, std::span<const std::string> files,
                                           Arguments arguments) {
  arguments.inputs.assign_range(files);
  if (Model* model = std::get_if<Model>(&subject.document.contents))
    return read_inputs(*model, arguments_for(subject, arguments));
  const ethosu::Executable* executable = subject.executable();
  // run_both() says why it cannot run a program.
  if (executable == nullptr) return std::vector<Tensor>();
  const std::vector<SharedBytes> raw =
      TRY(read_raw_inputs(ports_of(*executable), executable->inputs, arguments));
  std::vector<Tensor> tensors(raw.size());
  for (size_t i = 0; i < raw.size(); ++i) tensors[i] = {type_of(executable->inputs[i]), raw[i]};
  return tensors;
}

// Dimensions that the model leaves unknown are those of the other's inputs.
Result<> adopt_shapes(Subject& subject, std::span<const Tensor> inputs) {
  Model* model = std::get_if<Model>(&subject.document.contents);
  if (model == nullptr) return {};
  std::vector<Shape> shapes = input_shapes(model->graph);
  for (size_t i = 0; i < std::min(shapes.size(), inputs.size()); ++i) {
    if (compatible(shapes[i], inputs[i].type.shape)) shapes[i] = inputs[i].type.shape;
  }
  if (shapes == input_shapes(model->graph)) return {};
  return within(subject.name, set_input_shapes(*model, shapes));
}

// The files are for A and then for B, or else for the first of the two that takes them.
Result<> read_given_inputs(std::array<Subject, 2>& subjects, const Arguments& arguments,
                           diff::RunOptions& options) {
  auto& [a, b] = subjects;
  const std::span files = arguments.inputs;
  if (const size_t count = count_inputs(a); files.size() == count + count_inputs(b)) {
    options.inputs_a = TRY(read_inputs_of(a, files.first(count), arguments));
    options.inputs_b = TRY(read_inputs_of(b, files.subspan(count), arguments));
    return {};
  }
  Result<std::vector<Tensor>> for_a = read_inputs_of(a, files, arguments);
  if (for_a) return adopt_shapes(b, options.inputs_a.emplace(std::move(*for_a)));
  Result<std::vector<Tensor>> for_b = read_inputs_of(b, files, arguments);
  if (for_b) return adopt_shapes(a, options.inputs_b.emplace(std::move(*for_b)));
  if (for_b.error().message != for_a.error().message)
    for_a.error().notes.push_back(fmt::format("nor do they suit B: {}", for_b.error().message));
  return Failure(for_a.error());
}

Result<> write_views(const diff::Diff& found, const Arguments& arguments) {
  if (arguments.view.html.empty() && arguments.view.dot.empty()) return {};
  Outputs files(input_paths(arguments));
  auto [outline, colourings] = diff::merge(found);
  TRY(add_views(fmt::format("A: {}, B: {}", found.a.name, found.b.name), outline, nullptr,
                std::move(colourings), arguments, files));
  return files.write();
}

}  // namespace

Result<DiffReport> diff_command(const Arguments& arguments) {
  std::array<Subject, 2> subjects = TRY(open_subjects(arguments));
  // A program stands for its one delegate beside anything but a program, and wherever it must run.
  std::vector<Subject> programs;
  if (subjects[0].program() == nullptr || subjects[1].program() == nullptr ||
      !arguments.inputs.empty()) {
    programs = TRY(take_payloads(subjects));
  }
  TRY(resize(subjects, arguments));
  diff::RunOptions options = {.seed = arguments.seed,
                              .progress = arguments.engine.reference.progress};
  if (!arguments.inputs.empty()) TRY(read_given_inputs(subjects, arguments, options));
  diff::Diff found =
      TRY(diff::compare(std::move(subjects[0]), std::move(subjects[1]), arguments.engine.passes));
  if (arguments.has_seed || !arguments.inputs.empty()) TRY(diff::run_both(found, options));
  found = TRY(with_programs(std::move(found), std::move(programs), arguments.engine.passes));
  TRY(write_views(found, arguments));
  return DiffReport{std::move(found), arguments.verbose};
}

}  // namespace tosac::cli
