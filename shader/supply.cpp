#include "shader/supply.h"

#include <functional>
#include <spirv/unified1/spirv.hpp11>

#include "base/encoding.h"
#include "base/text.h"
#include "shader/description.h"
#include "shader/partition.h"
#include "tosa/custom.h"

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

// Those that `is_meant` picks, which is asked of each in the order of all_shaders().
Result<> edit_some(Graph& graph, const std::function<bool()>& is_meant, const Change& change) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (is_shader({graph, graph.nodes[i]}) && is_meant()) TRY(edit(graph, NodeId(i), change));
    for (Graph& region : graph.nodes[i].regions) TRY(edit_some(region, is_meant, change));
  }
  return {};
}

Result<> edit_named(Graph& graph, std::string_view name, const Change& change) {
  std::vector<std::string> names;
  for (const NodeView& node : all_shaders(graph)) names.emplace_back(node.text(Arg::OperatorName));
  size_t position = 0;
  bool found = false;
  const auto is_meant = [&] {
    const bool selected = selects(name, names[position], position, names.size());
    ++position;
    found |= selected;
    return selected;
  };
  TRY(edit_some(graph, is_meant, change));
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
  const std::string_view text = is_spirv ? text_of(code) : TRY(utf8_text(text_of(code)));
  return edit_named(graph, shader, [&](Description& description) {
    description.language = is_spirv ? Language::Spirv : Language::Glsl;
    description.code = text;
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
