#include "converter/convert.h"

#include <ranges>

#include "converter/packaging.h"
#include "converter/sparsity.h"

namespace tosac {
namespace {

void clear_scalar_shapes(const Graph& graph, const std::vector<Port>& ports,
                         const std::vector<vgf::Slot>& slots, vgf::Container& container) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (graph.type(ports[i].value).rank() > 0) continue;
    vgf::Resource& port = container.resources[slots[i].resource];
    port.shape.clear();
    if (!port.alias_group) continue;
    for (vgf::Resource& view : container.resources) {
      if (view.alias_group == port.alias_group) view.shape.clear();
    }
  }
}

}  // namespace

Result<> transform_for_vgf(Graph& graph, PassOptions passes) {
  TRY(legalise(graph, passes));
  // A VGF may be run at another size later.
  passes.skip.emplace_back("use-known-sizes");
  return optimise(graph, passes);
}

Result<Pieces> convert_to_vgf_pieces(Graph graph, const ConvertOptions& options) {
  PassOptions passes = options.passes;
  passes.custom_domains.append_range(std::views::keys(options.encoding.opcode_by_domain));
  TRY(transform_for_vgf(graph, std::move(passes)));
  vgf::Container container = TRY(make_container(graph, options.encoding));
  mark_sparse_weights(graph, container);
  if (options.shapeless_scalars) {
    clear_scalar_shapes(graph, graph.inputs, container.inputs, container);
    clear_scalar_shapes(graph, graph.outputs, container.outputs, container);
  }
  return vgf::write_pieces(container);
}

Result<std::vector<uint8_t>> convert_to_vgf(Graph graph, const ConvertOptions& options) {
  return joined(TRY(convert_to_vgf_pieces(std::move(graph), options)));
}

}  // namespace tosac
