#include "shader/supply.h"

#include <functional>
#include <spirv/unified1/spirv.hpp11>

#include "base/text.h"
#include "shader/description.h"
#include "shader/partition.h"

namespace tosac::shader {
namespace {

using Change = std::function<void(Description&)>;

Result<> edit(Graph& graph, NodeId id, const Change& change) {
  const NodeView node(graph, graph.node(id));
  Description description = TRY(within(node.describe(), describe(node)));
  change(description);
  graph.nodes[id.index].operands[*info(Op::Custom).position(Arg::ImplementationAttrs)] =
      graph.add_constant(string_attribute(to_attributes(description)));
  return {};
}

Result<> edit_named(Graph& graph, std::string_view name, const Change& change) {
  const std::vector<NodeId> shaders = find_shaders(graph);
  std::vector<std::string> names;
  bool found = false;
  for (size_t i = 0; i < shaders.size(); ++i) {
    names.emplace_back(NodeView(graph, graph.node(shaders[i])).text(Arg::OperatorName));
    if (!selects(name, names.back(), i, shaders.size())) continue;
    TRY(edit(graph, shaders[i], change));
    found = true;
  }
  return found ? Result<>() : no_such_shader(name, names);
}

}  // namespace

bool selects(std::string_view name, std::string_view operator_name, size_t position, size_t count) {
  if (name.empty()) return count == 1;
  const fmt::format_int number(position);
  return name == operator_name || name == std::string_view(number.data(), number.size());
}

Failure no_such_shader(std::string_view name, std::span<const std::string> operator_names) {
  if (operator_names.empty()) return fail(Code::Usage, "the model has no custom shader");
  Failure failure = name.empty()
                        ? fail(Code::Usage, "the model has {} shaders, so one must be named",
                               operator_names.size())
                        : fail(Code::Usage, "the model has no shader {}", quote(name));
  for (size_t i = 0; const std::string& each : operator_names) {
    failure.error().notes.push_back(fmt::format("shader {} is {}", i++, quote(each)));
  }
  return failure;
}

Result<> supply_code(Graph& graph, std::string_view shader, Bytes code) {
  if (code.empty()) return malformed("the shader's code is empty");
  const bool is_spirv =
      code.size() >= sizeof(uint32_t) && load<uint32_t>(code, 0) == spv::MagicNumber;
  return edit_named(graph, shader, [&](Description& description) {
    description.language = is_spirv ? Language::Spirv : Language::Glsl;
    description.code = text_of(code);
  });
}

Result<> supply_push_constants(Graph& graph, std::string_view shader, Bytes values) {
  return edit_named(graph, shader, [&](Description& description) {
    description.push_constant_data = text_of(values);
  });
}

Result<> copy_push_constants(const Graph& from, Graph& to) {
  const std::vector<NodeId> sources = find_shaders(from);
  const std::vector<NodeId> targets = find_shaders(to);
  for (size_t i = 0; i < sources.size(); ++i) {
    const NodeView source(from, from.node(sources[i]));
    const auto values = TRY(within(source.describe(), describe(source))).push_constant_data;
    if (!values) continue;
    if (sources.size() != targets.size()) {
      return unsupported(
          "the model has {} shaders and its VGF {}, so push constants cannot pass from one to the "
          "other",
          sources.size(), targets.size());
    }
    TRY(edit(to, targets[i], [&](Description& target) { target.push_constant_data = values; }));
  }
  return {};
}

}  // namespace tosac::shader
