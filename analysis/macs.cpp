#include "analysis/macs.h"

#include <algorithm>

#include "base/sizes.h"

namespace tosac {

int64_t count_macs(const NodeView& node) {
  const Op op = node.op();
  if (op != Op::Matmul && !node.has(Arg::Weight)) return 0;
  if (!is_static(node.input_type().shape) || !is_static(node.result_type().shape)) return 0;
  if (op == Op::Matmul) {
    return saturating_product(node.result_type().element_count(), node.input_type().shape.back());
  }
  if (!is_static(node.shape(Arg::Weight))) return 0;
  // Every weight is used once at each pixel: of the input if transposed, else of the output.
  const TensorType& image = op == Op::TransposeConv2d ? node.input_type() : node.result_type();
  return saturating_product(image.element_count() / image.shape.back(),
                            node.type(Arg::Weight).element_count());
}

int64_t count_macs(const Graph& graph) {
  int64_t total = 0;
  const auto add = [&](int64_t macs) { total += std::min(macs, INT64_MAX - total); };
  for (const Node& node : graph.nodes) {
    add(count_macs(NodeView(graph, node)));
    for (const Graph& region : node.regions) add(count_macs(region));
  }
  return total;
}

}  // namespace tosac
