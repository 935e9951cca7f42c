#include "converter/sparsity.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace tosac {
namespace {

constexpr int32_t kInputChannelAxis = 3;
constexpr size_t kGroupSize = 4;
constexpr int kZerosPerGroup = 2;

bool can_be_marked(const TensorType& weights) {
  constexpr DType kTypes[] = {DType::Int4, DType::Int8, DType::Fp16, DType::Fp32};
  return std::ranges::contains(kTypes, weights.dtype) && weights.shape[1] * weights.shape[2] > 1;
}

// A zero has no bit set, whatever the zero point, and a short last group needs as many as the rest.
bool is_sparse(const Tensor& weights) {
  using std::views::chunk;
  const size_t element_bytes = weights.data.size() / weights.type.element_count();
  const size_t row_bytes = weights.type.shape[kInputChannelAxis] * element_bytes;
  const auto is_zero = [](auto element) { return std::ranges::max(element) == 0; };
  for (const auto row : chunk(weights.data.view(), row_bytes)) {
    for (const auto group : chunk(row, kGroupSize * element_bytes)) {
      if (std::ranges::count_if(chunk(group, element_bytes), is_zero) < kZerosPerGroup)
        return false;
    }
  }
  return true;
}

}  // namespace

void mark_sparse_weights(const Graph& graph, vgf::Container& container) {
  std::set<std::pair<const uint8_t*, Shape>> sparse;
  for (const Node& node : graph.nodes) {
    if (node.op != Op::Conv2d && node.op != Op::TransposeConv2d) continue;
    const NodeView view(graph, node);
    if (!view.is_constant(Arg::Weight) || !can_be_marked(view.type(Arg::Weight))) continue;
    const Tensor weights = view.constant(Arg::Weight);
    if (is_sparse(weights)) sparse.emplace(weights.data.view().data(), weights.type.shape);
  }
  for (vgf::Constant& constant : container.constants) {
    const Shape& shape = container.resources[constant.resource].shape;
    if (sparse.contains({constant.data.view().data(), shape})) {
      constant.sparsity_dimension = kInputChannelAxis;
    }
  }
}

}  // namespace tosac
