#include "analysis/shaders.h"

#include "shader/description.h"
#include "shader/partition.h"
#include "shader/supply.h"

namespace tosac {
namespace {

// The form of `model` whose shaders are those of `packaged`. Other converters may keep dead ones.
Result<Graph> counterpart(const Graph& model, const Graph& packaged, const PassOptions& passes) {
  const size_t count = shader::find_shaders(packaged).size();
  if (count == 0) return Graph();
  Graph converted = TRY(shaders_as_converted(model, passes));
  if (shader::find_shaders(converted).size() == count) return converted;
  return model;
}

}  // namespace

Result<> set_shader_code(Model& model, std::string_view shader, Bytes code) {
  Graph graph = model.graph;
  TRY(shader::supply_code(graph, shader, code));
  model.graph = std::move(graph);
  model.vgf.reset();
  return {};
}

Result<> set_push_constants(Model& model, std::string_view shader, Bytes values) {
  Graph graph = model.graph;
  TRY(shader::supply_push_constants(graph, shader, values));
  model.graph = std::move(graph);
  return {};
}

Result<Graph> shaders_as_converted(const Graph& model, const PassOptions& passes) {
  if (shader::all_shaders(model).empty()) return Graph();
  Graph graph = model;
  const PassOptions quiet = {.skip = passes.skip};
  TRY(legalise(graph, quiet));
  TRY(optimise(graph, quiet));
  return graph;
}

Result<> fill_placeholders(const Graph& model, Model& artifact, const PassOptions& passes) {
  const Graph matched = TRY(counterpart(model, artifact.graph, passes));
  const std::vector<NodeId> sources = shader::find_shaders(matched);
  const std::vector<NodeId> targets = shader::find_shaders(artifact.graph);
  if (sources.size() != targets.size()) return {};
  const auto describe = [](const Graph& graph, NodeId id) {
    const NodeView node(graph, graph.node(id));
    return within(node.describe(), shader::describe(node));
  };
  for (size_t i = 0; i < sources.size(); ++i) {
    if (TRY(describe(artifact.graph, targets[i])).language != shader::Language::None) continue;
    const shader::Description source = TRY(describe(matched, sources[i]));
    if (source.language != shader::Language::Spirv && source.language != shader::Language::Glsl)
      continue;
    TRY(set_shader_code(artifact, std::to_string(i), bytes_of(source.code)));
  }
  return {};
}

Result<> hand_on_push_constants(const Graph& model, Graph& packaged, const PassOptions& passes) {
  const Graph source = TRY(counterpart(model, packaged, passes));
  return shader::copy_push_constants(source, packaged);
}

}  // namespace tosac
