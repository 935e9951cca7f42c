#include "cli/tensors.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <ranges>

#include "analysis/artifact.h"
#include "analysis/npz.h"
#include "analysis/tensor_file.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/outputs.h"

namespace tosac::cli {
namespace {

// The value of each input, if it has one.
template <typename T>
using PerInput = std::vector<std::optional<T>>;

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

struct Values {
  PerInput<std::string> named;  // From NAME=VALUE.
  std::vector<std::string> unnamed;
};

Result<Values> split_by_name(const Graph& graph, std::string_view flag,
                             std::span<const std::string> arguments) {
  Values values = {PerInput<std::string>(graph.inputs.size())};
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    if (const auto index = named_input(graph, argument)) {
      const std::string& name = graph.inputs[*index].name;
      if (values.named[*index]) return fail(Code::Usage, "{} names {} twice", flag, quote(name));
      values.named[*index] = argument.substr(name.size() + 1);
    } else if (argument.contains('=') &&
               !std::filesystem::exists(parse_array_path(argument).file, ignored)) {
      return listing_inputs(fail(Code::Usage, "{}: the model has no input named {}", flag,
                                 quote(argument.substr(0, argument.find('=')))),
                            graph);
    } else {
      values.unnamed.push_back(argument);
    }
  }
  return values;
}

// Values without a name fill the rest in order.
template <typename T>
Result<size_t> first_free(const Graph& graph, const PerInput<T>& values, std::string_view flag,
                          std::string_view argument) {
  const auto free = std::ranges::find_if(values, [](const auto& value) { return !value; });
  if (free != values.end()) return free - values.begin();
  return listing_inputs(fail(Code::Usage, "{} {}: the model has no further input", flag, argument),
                        graph);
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

Result<> reshape_inputs(Model& model, std::span<const Shape> shapes, std::string_view path) {
  std::vector<std::string> texts;
  for (const Shape& shape : shapes) texts.push_back(to_string(shape));
  return within(fmt::format("{} with inputs of {}", path, fmt::join(texts, ", ")),
                set_input_shapes(model, shapes));
}

// One array: a file, or a member of an .npz.
struct Source {
  std::string path;
  SharedBytes file;
  std::optional<NpzMember> member;

  [[nodiscard]] std::string name() const { return member ? path + "#" + member->name : path; }
  [[nodiscard]] bool is_named(std::string_view name) const {
    return member && member->name == name;
  }

  [[nodiscard]] Result<TensorFile> open() const {
    if (!member) return TensorFile{file, is_raw_tensor(path, file.view())};
    return read_member(file, *member).transform([](SharedBytes bytes) {
      return TensorFile{std::move(bytes)};
    });
  }
};

Failure listing_arrays(Failure failure, std::span<const Source> arrays) {
  constexpr size_t kMaxListed = 20;
  std::vector<std::string> names;
  for (const Source& array : arrays | std::views::take(kMaxListed)) {
    if (array.member) names.push_back(quote(array.member->name));
  }
  failure.error().notes.push_back(
      fmt::format("its arrays are {}{}; choose one as in --input {}", fmt::join(names, ", "),
                  arrays.size() > kMaxListed ? " and more" : "", arrays[0].name()));
  return failure;
}

// At least one.
Result<std::vector<Source>> read_arrays(const std::string& argument) {
  const auto [path, name] = parse_array_path(argument);
  const SharedBytes file = TRY(read_file(path));
  if (!is_npz(file.view()) || is_raw_tensor(path, file.view())) {
    if (!name) return std::vector<Source>{{path, file}};
    return fail(Code::Usage, "{}: #{} names an array, but this is no .npz", path, excerpt(*name));
  }
  const std::vector<NpzMember> members = TRY(within(path, list_npz(file.view())));
  std::vector<Source> arrays;
  arrays.reserve(members.size());
  for (const NpzMember& member : members) {
    arrays.push_back({path, file, member});
    if (member.name == name) return std::vector{arrays.back()};
  }
  if (!name) return arrays;
  return listing_arrays(fail(Code::Usage, "{} has no array {}", path, quote(*name)), arrays);
}

Result<Source> read_array_for(const Port& port, const std::string& argument) {
  const std::vector<Source> arrays = TRY(read_arrays(argument));
  for (const Source& array : arrays) {
    if (arrays.size() == 1 || array.is_named(port.name)) return array;
  }
  return listing_arrays(fail(Code::Usage, "{} has no array {}", argument, quote(port.name)),
                        arrays);
}

// Gives each array that has an input's name to that input, unless NAME=FILE has `claimed` it.
// Returns those that go by position: a lone array, or what numpy.savez was given without a name.
Result<std::vector<Source>> take_by_name(const Graph& graph, const std::string& argument,
                                         const PerInput<std::string>& claimed,
                                         PerInput<Source>& sources) {
  std::vector<Source> arrays = TRY(read_arrays(argument));
  if (argument != arrays[0].path) return arrays;
  std::vector<Source> positional;
  bool has_named = false;
  for (const Source& array : arrays) {
    const auto port = std::ranges::find_if(
        graph.inputs, [&](const Port& input) { return array.is_named(input.name); });
    if (port == graph.inputs.end()) {
      if (!array.member || array.member->position || arrays.size() == 1)
        positional.push_back(array);
      continue;
    }
    has_named = true;
    const size_t index = port - graph.inputs.begin();
    if (claimed[index]) continue;
    if (const std::optional<Source>& other = sources[index]) {
      return fail(Code::Usage, "{} and {} both hold {}", other->path, argument, quote(port->name));
    }
    sources[index] = array;
  }
  if (has_named || !positional.empty()) return positional;
  Failure failure = fail(Code::Usage, "no array of {} has the name of an input", argument);
  return listing_inputs(listing_arrays(std::move(failure), arrays), graph);
}

Result<std::vector<Source>> find_sources(const Graph& graph, const Arguments& arguments) {
  const auto [named, unnamed] = TRY(split_by_name(graph, "--input", arguments.inputs));
  PerInput<Source> sources(graph.inputs.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (const auto& path = named[i]) sources[i] = TRY(read_array_for(graph.inputs[i], *path));
  }
  std::vector<Source> positional;
  for (const std::string& argument : unnamed) {
    const std::vector<Source> rest = TRY(take_by_name(graph, argument, named, sources));
    positional.append_range(rest);
  }
  for (Source& source : positional) {
    const size_t free = TRY(first_free(graph, sources, "--input", source.name()));
    sources[free] = std::move(source);
  }
  std::vector<Source> found;
  for (std::optional<Source>& source : sources) {
    if (!source) {
      const std::string& name = graph.inputs[found.size()].name;
      return listing_inputs(fail(Code::Usage, "no --input was given for {}", quote(name)), graph);
    }
    found.push_back(*std::move(source));
  }
  return found;
}

}  // namespace

Result<> resize_model(Model& model, const Arguments& arguments) {
  if (arguments.input_shapes.empty()) return {};
  constexpr std::string_view kFlag = "--input-shape";
  auto [texts, unnamed] = TRY(split_by_name(model.graph, kFlag, arguments.input_shapes));
  for (const std::string& text : unnamed) {
    const size_t free = TRY(first_free(model.graph, texts, kFlag, text));
    texts[free] = text;
  }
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
  const std::vector<Source> sources = TRY(find_sources(graph, arguments));
  const std::vector<bool> is_unsigned = unsigned_inputs(graph);
  std::vector<Tensor> tensors(sources.size());
  std::vector<Shape> shapes(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const Port& port = graph.inputs[i];
    const auto decode = [&](const TensorFile& file) {
      return read_tensor(file, graph.type(port.value), is_unsigned[i]);
    };
    tensors[i] = TRY(within(fmt::format("{} for input {}", sources[i].name(), quote(port.name)),
                            sources[i].open().and_then(decode)));
    shapes[i] = tensors[i].type.shape;
  }
  TRY(reshape_inputs(model, shapes, arguments.model));
  return tensors;
}

Result<std::vector<SharedBytes>> read_raw_inputs(const Graph& graph,
                                                 std::span<const ethosu::IoTensor> ports,
                                                 const Arguments& arguments) {
  const std::vector<Source> sources = TRY(find_sources(graph, arguments));
  std::vector<SharedBytes> inputs(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    const auto decode = [&](const TensorFile& file) { return read_npu_tensor(file, ports[i]); };
    inputs[i] = TRY(within(fmt::format("{} for input {}", sources[i].name(), i),
                           sources[i].open().and_then(decode)));
  }
  return inputs;
}

}  // namespace tosac::cli
