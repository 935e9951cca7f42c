#include <sys/stat.h>
#include <unistd.h>

#include "analysis/model.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/model_converter/arguments.h"
#include "cli/program.h"
#include "converter/formats.h"
#include "converter/lowering_report.h"
#include "converter/mlir/printer.h"
#include "tosa/flatbuffer/foreign_schema.h"

namespace tosac::cli::model_converter {
namespace {

// Of a regular file only, since both streams may well be one terminal or socket.
std::optional<std::pair<dev_t, ino_t>> identity(const std::string& path, int stream) {
  struct stat status{};
  const int failed =
      path == kStandardStream ? ::fstat(stream, &status) : ::stat(path.c_str(), &status);
  if (failed != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

Result<> check_files(const Arguments& arguments) {
  const auto output = identity(arguments.output, STDOUT_FILENO);
  for (const std::string& input : {arguments.input, arguments.schema}) {
    if (output && output == identity(input, STDIN_FILENO)) {
      return fail(Code::Usage, "the output {} is an input too; write it elsewhere",
                  quote(arguments.output));
    }
  }
  if (arguments.output == kStandardStream && arguments.schema.empty() &&
      ::isatty(STDOUT_FILENO) != 0) {
    return fail(Code::Usage, "the output is binary, so give -o FILE or redirect it; see --help");
  }
  return {};
}

void warn(std::string_view source, const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    fmt::print(stderr, "model-converter: warning: {}: {}\n", printable(source), printable(warning));
  }
}

void dump(std::string_view when, const Graph& graph) {
  fmt::print(stderr, "// -----// IR Dump {} //----- //\n{}\n", when, print_mlir(graph));
}

// Pipelines look ports up by the names that Arm's converter gives them.
void number_ports(Graph& graph, std::string_view input_stem, std::string_view output_stem) {
  for (size_t i = 0; Port& port : graph.inputs) port.name = fmt::format("{}_{}", input_stem, i++);
  for (size_t i = 0; Port& port : graph.outputs) port.name = fmt::format("{}_{}", output_stem, i++);
}

// It takes the names of tf.entry_function, and no others. A VGF's have been through this already.
bool keeps_port_names(Bytes file) {
  const std::optional<Format> format = format_of_contents(file);
  return format == Format::Vgf ||
         (format == Format::Mlir && text_of(file).contains("tf.entry_function"));
}

void remove_origins(Graph& graph) {
  for (Node& node : graph.nodes) {
    node.origin.clear();
    for (Graph& region : node.regions) remove_origins(region);
  }
}

Result<Graph> prepare(const SharedBytes& file, std::string_view source,
                      const Arguments& arguments) {
  Model model = TRY(load_model(file));
  warn(source, model.warnings);
  if (!keeps_port_names(file.view())) number_ports(model.graph, "input", "output");
  if (arguments.dump_mlir) dump("After reading", model.graph);
  if (const Result<> known = require_static(model.graph);
      !known && arguments.require_static_shape) {
    return unsupported("--require-static-shape: {}", known.error().message);
  }
  if (arguments.narrowing != Narrowing::None) {
    const std::vector<std::string> warnings = TRY(narrow_to_fp16(model.graph, arguments.narrowing));
    warn(source, warnings);
    if (arguments.dump_mlir) dump("After type-narrowing", model.graph);
  }
  return std::move(model.graph);
}

Result<Pieces> to_tosa(Graph graph, const Arguments& arguments) {
  number_ports(graph, "TosaInput", "TosaOutput");
  if (!arguments.emit_debug_info) remove_origins(graph);
  return write_model(std::move(graph), arguments.schema.empty() ? Format::Tosa : Format::Json);
}

Result<> check_schema(const std::string& path, const Pieces& json) {
  const SharedBytes schema = TRY(read_file(path));
  const std::string_view text = TRY(within(path, utf8_text(text_of(schema.view()))));
  return within(path, check_against_schema(text_of(joined(json)), text));
}

void print_analysis(const Graph& graph, const ConvertOptions& options) {
  const std::vector<Result<>> verdicts = lowering_verdicts(graph, options.encoding);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i]) {
      fmt::print(stderr, "Successfully lowered: {}\n", NodeView(graph, graph.nodes[i]).describe());
    } else {
      fmt::print(stderr, "Failed to lower: {}\n", verdicts[i].error().text());
    }
  }
}

Result<Pieces> to_vgf(Graph graph, const Arguments& arguments) {
  using enum spirv::DebugInfo;
  ConvertOptions options{
      .encoding = {arguments.emit_debug_info ? Full : None, arguments.opcode_by_domain},
      .shapeless_scalars = true};
  if (arguments.analysis) print_analysis(graph, options);
  if (arguments.dump_mlir) {
    options.passes.print_after = {"all"};
    options.passes.print = [](std::string_view pass, const Graph& changed) {
      dump(fmt::format("After {}", pass), changed);
    };
  }
  return convert_to_vgf_pieces(std::move(graph), options);
}

Result<> write_output(const std::string& path, const Pieces& contents) {
  OutputFile file{path};
  for (const SharedBytes& piece : contents) file.pieces.push_back(piece.view());
  return path == kStandardStream ? write_standard_output(file.pieces) : write_files({&file, 1});
}

Result<int> run(int argc, char** argv) {
  const Arguments arguments = TRY(parse_arguments(argc, argv));
  if (arguments.help || arguments.version) {
    const std::string text = arguments.help ? help_text() : version_text();
    TRY(write_standard_output(std::array{bytes_of(text)}));
    return 0;
  }
  TRY(check_files(arguments));
  const bool is_piped = arguments.input == kStandardStream;
  const std::string source = is_piped ? "standard input" : arguments.input;
  if (is_piped && ::isatty(STDIN_FILENO) != 0) warn(source, {"reading from the terminal"});
  const SharedBytes file = TRY(is_piped ? read_standard_input() : read_file(source));
  Graph graph = TRY(within(source, prepare(file, source, arguments)));
  const auto convert = arguments.tosa_flatbuffer ? to_tosa : to_vgf;
  const Pieces contents = TRY(within(source, convert(std::move(graph), arguments)));
  if (!arguments.schema.empty()) TRY(check_schema(arguments.schema, contents));
  TRY(write_output(arguments.output, contents));
  return 0;
}

}  // namespace
}  // namespace tosac::cli::model_converter

int main(int argc, char** argv) {
  return tosac::cli::run_program("model-converter", tosac::cli::model_converter::run, argc, argv);
}
