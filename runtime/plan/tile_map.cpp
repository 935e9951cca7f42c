#include <algorithm>

#include "base/sizes.h"
#include "runtime/plan/tiles.h"

namespace tosac::plan {
namespace {

constexpr int kWorkgroupSize = 64;

// A quad at a time shares the index arithmetic, where there is enough work left to spread.
int64_t elements_per_invocation(const Task& task, const Storage& target) {
  constexpr int64_t kMinQuadBytes = 1 << 14;
  const bool quad = !task.anchor.valid() && target.size_bytes() >= kMinQuadBytes;
  return quad ? kBufferGranule / size_bytes(target.type.dtype) : per_word(target.type.dtype);
}

int64_t item_count(const Task& task, const Storage& target) {
  return ceil_div(target.type.element_count(), elements_per_invocation(task, target));
}

}  // namespace

Launch map_launch(const Task& task, const Storage& target, const DeviceCaps& caps) {
  const int size = std::min(kWorkgroupSize, caps.max_workgroup_size);
  return {ceil_div(item_count(task, target), size), size};
}

void emit_map(Kernel& kernel, const Launch& launch, const Invocation& self) {
  ExprBuilder& b = kernel.builder();
  const Task& task = kernel.task();
  const Shape& shape = kernel.graph().type(task.result).shape;
  const int64_t items = item_count(task, kernel.target());
  const int64_t count = elements_per_invocation(task, kernel.target());
  const Index item = self.workgroup * launch.workgroup_size + self.lane;
  const Index first = clamp(item, 0, items - 1) * count;

  std::vector<Expr> elements;
  for (int64_t i = 0; i < count; ++i) {
    const Coord at = unflatten(first + i, kernel.target().type.shape);
    const bool is_padding = !at.empty() && at.back().range().low >= shape.back() &&
                            per_word(kernel.target().type.dtype) > 1;
    elements.push_back(is_padding ? b.integer(0) : kernel.value(task.result, at));
  }
  kernel.store(first, elements, std::vector(count, below(b, item, items)));
}

}  // namespace tosac::plan
