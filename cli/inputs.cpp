#include "cli/inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <ranges>

#include "analysis/artifact.h"
#include "analysis/ethosu.h"
#include "analysis/inspect/op_counts.h"
#include "analysis/npy.h"
#include "base/figures.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/outputs.h"
#include "cli/shaders.h"
#include "pte/program.h"

namespace tosac::cli {
namespace {

using PerInput = std::vector<std::optional<std::string>>;

Failure listing_inputs(Failure failure, const Graph& graph) {
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Port& port = graph.inputs[i];
    failure.error().notes.push_back(
        fmt::format("input {} is {}: {}", i, quote(port.name), graph.type(port.value)));
  }
  return failure;
}

// Names and paths may both hold '=', so the longest name that fits wins.
std::optional<size_t> named_input(const Graph& graph, std::string_view argument) {
  std::optional<size_t> best;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const std::string& name = graph.inputs[i].name;
    if (!argument.starts_with(name + "=")) continue;
    if (!best || name.size() > graph.inputs[*best].name.size()) best = i;
  }
  return best;
}

// NAME=VALUE goes to that input, and the other values fill the rest in order.
Result<PerInput> assign_to_inputs(const Graph& graph, std::string_view flag,
                                  std::span<const std::string> arguments) {
  PerInput values(graph.inputs.size());
  std::vector<std::string> unnamed;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    if (const auto index = named_input(graph, argument)) {
      const std::string& name = graph.inputs[*index].name;
      if (values[*index]) return fail(Code::Usage, "{} names {} twice", flag, quote(name));
      values[*index] = argument.substr(name.size() + 1);
    } else if (argument.contains('=') && !std::filesystem::exists(argument, ignored)) {
      return listing_inputs(fail(Code::Usage, "{}: the model has no input named {}", flag,
                                 quote(argument.substr(0, argument.find('=')))),
                            graph);
    } else {
      unnamed.push_back(argument);
    }
  }
  for (std::string& argument : unnamed) {
    const auto free = std::ranges::find_if(values, [](const auto& value) { return !value; });
    if (free == values.end()) {
      return listing_inputs(
          fail(Code::Usage, "{} {}: the model has no further input", flag, argument), graph);
    }
    *free = std::move(argument);
  }
  return values;
}

Result<Shape> parse_shape(std::string_view text) {
  Shape shape;
  for (const auto part : std::views::split(text, 'x')) {
    const std::string_view digits(part);
    int64_t size = kUnknown;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), size);
    if (digits != "?" && (error != std::errc() || end != digits.end() || size < 1)) {
      return fail(Code::Usage,
                  "--input-shape {} is not positive sizes joined by x, as in 1x540x960x3",
                  quote(text));
    }
    shape.push_back(size);
  }
  return shape;
}

// What to do when `given` is the shape `wanted` in another layout.
std::optional<std::string> layout_remedy(const Shape& given, const Shape& wanted) {
  if (given.size() == 4 && compatible({given[0], given[2], given[3], given[1]}, wanted)) {
    return "the file looks like NCHW and the model like NHWC: use x.transpose(0, 2, 3, 1)";
  }
  if (given.size() == 4 && compatible({given[0], given[3], given[1], given[2]}, wanted)) {
    return "the file looks like NHWC and the model like NCHW: use x.transpose(0, 3, 1, 2)";
  }
  if (!wanted.empty() && compatible(given, {wanted.begin() + 1, wanted.end()})) {
    return "the batch dimension is missing: use x[None]";
  }
  return std::nullopt;
}

Result<Tensor> decode_input(const SharedBytes& file, const TensorType& type, bool is_unsigned) {
  const NpyArray array = TRY(read_npy(file));
  Tensor tensor = TRY(to_tensor(array, type.dtype, is_unsigned));
  if (both_scalar(array.shape, type.shape)) tensor.type.shape = type.shape;
  if (compatible(tensor.type.shape, type.shape)) return tensor;

  Failure failure = malformed("the file holds {}, but the model takes {}", array, type);
  if (auto remedy = layout_remedy(array.shape, type.shape)) {
    failure.error().notes.push_back(std::move(*remedy));
  } else if (array.shape.size() == type.shape.size() && element_count(array.shape) > 0) {
    failure.error().notes.push_back(
        fmt::format("a fully convolutional model runs at this size with --input-shape {}",
                    fmt::join(array.shape, "x")));
  }
  return failure;
}

Result<SharedBytes> decode_raw_input(const SharedBytes& file, const ethosu::IoTensor& port) {
  const NpyArray array = TRY(read_npy(file));
  const bool is_integer = std::string_view("biu").contains(array.kind);
  if (is_integer && fits(array.shape, array.item_bytes, port)) return array.data;
  return malformed("the file holds {}, but the model takes {}-byte integers of shape {}", array,
                   port.element_bytes, to_string(type_of(port).shape));
}

Result<std::vector<std::string>> input_files(const Graph& graph, const Arguments& arguments) {
  std::vector<std::string> paths;
  for (const auto& path : TRY(assign_to_inputs(graph, "--input", arguments.inputs))) {
    if (!path) {
      const std::string& name = graph.inputs[paths.size()].name;
      return listing_inputs(fail(Code::Usage, "no --input was given for {}", quote(name)), graph);
    }
    paths.push_back(*path);
  }
  return paths;
}

Result<> reshape_inputs(Model& model, std::span<const Shape> shapes, std::string_view path) {
  std::vector<std::string> texts;
  for (const Shape& shape : shapes) texts.push_back(to_string(shape));
  return within(fmt::format("{} with inputs of {}", path, fmt::join(texts, ", ")),
                set_input_shapes(model, shapes));
}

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

Result<> resize_model(Model& model, const Arguments& arguments) {
  if (arguments.input_shapes.empty()) return {};
  const PerInput texts =
      TRY(assign_to_inputs(model.graph, "--input-shape", arguments.input_shapes));
  std::vector<Shape> shapes = input_shapes(model.graph);
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (!texts[i]) continue;
    const Shape shape = TRY(parse_shape(*texts[i]));
    if (both_scalar(shape, shapes[i])) continue;
    if (shape.size() != shapes[i].size()) {
      return listing_inputs(fail(Code::Usage, "--input-shape {} has rank {}, but input {} has {}",
                                 *texts[i], shape.size(), i, shapes[i].size()),
                            model.graph);
    }
    shapes[i] = shape;
  }
  return reshape_inputs(model, shapes, arguments.model);
}

Result<std::vector<Tensor>> read_inputs(Model& model, const Arguments& arguments) {
  const Graph& graph = model.graph;
  const std::vector<std::string> paths = TRY(input_files(graph, arguments));
  const std::vector<bool> is_unsigned = unsigned_inputs(graph);
  std::vector<Tensor> tensors;
  std::vector<Shape> shapes;
  for (size_t i = 0; i < paths.size(); ++i) {
    const Port& port = graph.inputs[i];
    const SharedBytes file = TRY(read_file(paths[i]));
    tensors.push_back(TRY(within(fmt::format("{} for input {}", paths[i], quote(port.name)),
                                 decode_input(file, graph.type(port.value), is_unsigned[i]))));
    shapes.push_back(tensors.back().type.shape);
  }
  TRY(reshape_inputs(model, shapes, arguments.model));
  return tensors;
}

Result<std::vector<SharedBytes>> read_raw_inputs(const Graph& graph,
                                                 std::span<const ethosu::IoTensor> ports,
                                                 const Arguments& arguments) {
  const std::vector<std::string> paths = TRY(input_files(graph, arguments));
  std::vector<SharedBytes> inputs(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    const SharedBytes file = TRY(read_file(paths[i]));
    inputs[i] =
        TRY(within(fmt::format("{} for input {}", paths[i], i), decode_raw_input(file, ports[i])));
  }
  return inputs;
}

Result<std::vector<std::string>> input_paths(const Graph& graph, const Arguments& arguments) {
  std::vector<std::string> paths = {arguments.model, arguments.artifact, arguments.target};
  for (const auto& path : TRY(assign_to_inputs(graph, "--input", arguments.inputs))) {
    if (path) paths.push_back(*path);
  }
  paths.append_range(shader_paths(arguments));
  paths.append_range(arguments.system.configs);
  return paths;
}

}  // namespace tosac::cli
