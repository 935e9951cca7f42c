#include "cli/inspect.h"

#include <filesystem>
#include <ranges>

#include "base/text.h"
#include "cli/ethosu.h"
#include "cli/inputs.h"
#include "cli/shaders.h"
#include "cli/tensors.h"
#include "cli/views.h"
#include "ethosu/simulator/stream.h"
#include "shader/module.h"

namespace tosac::cli {
namespace {

using inspect::Document;

bool wants_views(const Arguments& arguments) {
  return !arguments.view.html.empty() || !arguments.view.dot.empty();
}

std::vector<PlacedPort> place(const Graph& graph, std::span<const Port> ports,
                              std::span<const ethosu::IoTensor> places) {
  std::vector<PlacedPort> placed(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    placed[i] = {
        {ports[i].name, graph.type(ports[i].value)}, places[i].region, places[i].offset_bytes};
  }
  return placed;
}

// Source code and the strings of SPIR-V may hold anything.
std::string printable_lines(std::string_view text) {
  std::string lines;
  if (text.ends_with('\n')) text.remove_suffix(1);
  for (const auto line : std::views::split(text, '\n'))
    lines += printable(std::string_view(line)) + "\n";
  return lines;
}

std::string disassemble(const vgf::Container& container) {
  std::string text;
  for (size_t i = 0; const vgf::Module& module : container.modules) {
    text += fmt::format("{}; module {} {}\n", i > 0 ? "\n" : "", i, quote(module.name));
    ++i;
    if (module.spirv.empty()) {
      text += module.source.empty() ? "; it has no code\n" : printable_lines(module.source);
      continue;
    }
    const Result<std::string> code = shader::disassemble(module.spirv);
    text += code ? printable_lines(*code) : fmt::format("; {}\n", code.error().text());
  }
  return text;
}

Result<> describe_stream(const ethosu::Executable& executable, bool dump, InspectReport& report) {
  const Graph graph = ports_of(executable);
  inspect::StreamSummary summary = TRY(inspect::summarise(executable));
  report.problem = summary.problem;
  report.stream = {std::move(summary), place(graph, graph.inputs, executable.inputs),
                   place(graph, graph.outputs, executable.outputs), describe_memory(executable)};
  if (dump) report.code = ethosu::disassemble(TRY(ethosu::read_stream(executable.payload.view())));
  return {};
}

Result<> describe(const Document& document, const Arguments& arguments, InspectReport& report) {
  if (const auto* model = std::get_if<Model>(&document.contents)) {
    report.model = report_model(*model, document.file, arguments.engine.passes);
    report.problem = report.model->problem;
    return {};
  }
  if (const auto* program = std::get_if<pte::Program>(&document.contents)) {
    report.program = inspect::summarise(*program);
    return {};
  }
  return describe_stream(std::get<ethosu::Executable>(document.contents), arguments.dump, report);
}

void add_payloads(const std::string& dir, InspectReport& report, Outputs& files) {
  if (report.program->delegates.empty())
    fmt::print(stderr, "tosac: warning: the program has no delegate, so nothing is extracted\n");
  for (const inspect::DelegateSummary& each : report.program->delegates) {
    const std::string_view extension = each.payload.format.empty() ? "data" : each.payload.format;
    report.extracted.push_back(std::filesystem::path(dir) /
                               fmt::format("delegate_{}.{}", report.extracted.size(), extension));
    files.add(report.extracted.back(), {each.delegate.payload});
  }
}

Result<> add_contents(Document document, const Arguments& arguments, InspectReport& report,
                      Outputs& files) {
  if (Model* model = std::get_if<Model>(&document.contents)) {
    print_warnings(arguments.model, *model);
    TRY(resize_model(*model, arguments));
    TRY(supply_shaders(*model, arguments));
  } else if (!arguments.input_shapes.empty() || !arguments.shaders.empty() ||
             !arguments.push_constants.empty()) {
    return fail(
        Code::Usage,
        "{} is already compiled, so --input-shape, --shader and --push-constants do not apply",
        arguments.model);
  }
  TRY(within(arguments.model, describe(document, arguments, report)));
  Result<inspect::Outline> outline = inspect::Outline();
  if (arguments.dump || wants_views(arguments)) outline = inspect::outline_of(document);
  if (!outline) {
    if (wants_views(arguments)) return Failure(outline.error().within(arguments.model));
    // A stream that cannot run is the one most in need of disassembling.
    report.problem = outline.error();
    return {};
  }
  TRY(add_views(arguments.model, *outline, &document, {}, arguments, files));
  if (!arguments.dump) return {};
  report.outlines.push_back(std::move(*outline));
  if (const auto* program = std::get_if<pte::Program>(&document.contents)) {
    for (const pte::Method& method : program->methods | std::views::drop(1))
      report.outlines.push_back(inspect::outline_of(method));
  }
  return {};
}

}  // namespace

Result<InspectReport> inspect_command(const Arguments& arguments) {
  const SharedBytes file = TRY(read_model_file(arguments.model));
  InspectReport report = {inspect::format_name(file.view()), arguments.verbose};
  if (vgf::is_vgf(file.view())) report.container = TRY(within(arguments.model, vgf::read(file)));
  Result<Document> document = inspect::open_document(file);
  if (!document && (!report.container || wants_views(arguments)))
    return Failure(document.error().within(arguments.model));
  if (!arguments.extract_dir.empty() && !pte::is_pte(file.view())) {
    return fail(Code::Usage, "--extract needs an ExecuTorch program, but the format of {} is {}",
                arguments.model, report.format);
  }
  Outputs files(input_paths(arguments));
  if (document) {
    TRY(add_contents(std::move(*document), arguments, report, files));
  } else {
    report.problem = document.error();
  }
  if (report.container && arguments.dump) report.code = disassemble(*report.container);
  if (!arguments.extract_dir.empty()) add_payloads(arguments.extract_dir, report, files);
  TRY(report.extracted.empty() ? files.write() : files.write_into(arguments.extract_dir));
  if (report.problem)
    fmt::print(stderr, "tosac: warning: {}\n", report.problem->within(arguments.model).text());
  return report;
}

}  // namespace tosac::cli
