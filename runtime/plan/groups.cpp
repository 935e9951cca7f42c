#include "runtime/plan/groups.h"

#include <algorithm>
#include <ranges>

#include "runtime/plan/elements.h"

namespace tosac::plan {
namespace {

// Bounds the size of a shader, which repeats these nodes for every element of its tile. A float
// function, being a whole series, counts as several.
constexpr size_t kMaxNodes = 24;
constexpr size_t kFunctionCost = 8;
constexpr size_t kMaxFusedConcatInputs = 4;

// How a kernel reads a value, from the cheapest to fuse to the dearest.
enum class Access {
  Aligned,   // At the coordinates of the element being stored.
  Mapped,    // Each element about once, at other coordinates.
  Repeated,  // Each element many times.
  Packed,    // Many times, and as whole words along the innermost axis.
};

struct Use {
  size_t group;
  Access access;
};

bool is_anchor(Op op) {
  return info(op).fusion == Fusion::Contraction || info(op).fusion == Fusion::Reduction;
}

size_t cost(Op op) {
  constexpr Op kFunctions[] = {Op::Exp, Op::Log, Op::Pow,     Op::Sin,
                               Op::Cos, Op::Erf, Op::Sigmoid, Op::Tanh};
  return std::ranges::contains(kFunctions, op) ? kFunctionCost : 1;
}

// Whether evaluating the node again costs only index arithmetic.
bool is_free_view(const NodeView& node) {
  if (node.op() == Op::Resize) return node.choice<ResizeMode>(Arg::Mode) == ResizeMode::Nearest;
  return info(node.op()).fusion == Fusion::View && node.op() != Op::Concat;
}

// Whether each word of a view's result is a word of its input.
bool keeps_words(const NodeView& node) {
  const Shape& input = node.input_type().shape;
  const Shape& result = node.result_type().shape;
  const int64_t lanes = per_word(node.result_type().dtype);
  if (input.empty() || input.back() % lanes != 0 || result.back() % lanes != 0) return false;
  const int64_t last = node.result_type().rank() - 1;
  if (node.op() == Op::Transpose) return node.integers(Arg::Perms).back() == last;
  if (node.op() == Op::Reverse) return node.integer(Arg::Axis) != last;
  if (node.op() == Op::Slice) return node.integers(Arg::Start).back() % lanes == 0;
  return node.op() != Op::Pad || input.back() == result.back();
}

// Elementwise, or a RESHAPE that leaves each row as it is. Either can follow an anchor in its
// kernel.
bool keeps_rows(const NodeView& node) {
  if (node.op() != Op::Reshape) return info(node.op()).fusion == Fusion::Elementwise;
  const Shape& input = node.input_type().shape;
  const Shape& result = node.result_type().shape;
  return input.size() > 1 && result.size() > 1 && input.back() == result.back();
}

Access access_of(const NodeView& node, size_t input) {
  const OpInfo& row = info(node.op());
  if (row.operand_at(row.attribute_count() + input).kind == Kind::Parameter)
    return Access::Repeated;
  switch (row.fusion) {
    case Fusion::Elementwise:
      return node.input_type(input).shape == node.result_type().shape ? Access::Aligned
                                                                      : Access::Repeated;
    case Fusion::View:
      if (keeps_rows(node)) return Access::Aligned;
      return node.op() == Op::Tile || node.op() == Op::Concat ? Access::Repeated : Access::Mapped;
    case Fusion::Reduction: return node.has(Arg::Axis) ? Access::Mapped : Access::Repeated;
    case Fusion::Contraction: return input <= 1 ? Access::Packed : Access::Repeated;
    case Fusion::Sample:
    case Fusion::None: break;
  }
  return Access::Repeated;
}

// Decides, from the outputs back, whether each node joins its users' kernels or starts its own.
class Grouper {
 public:
  Grouper(const Graph& graph, const DeviceCaps& caps, bool fuse)
      : graph_(graph),
        max_loads_(caps.max_storage_buffers - 2),  // One for the result, one for constants.
        fuse_(fuse),
        uses_(graph.value_count()),
        stored_(graph.value_count()),
        computed_(graph.value_count()),
        chains_(graph.value_count()) {}

  std::vector<Group> run() && {
    trace_chains();
    for (const Port& output : graph_.outputs) stored_[output.value.index] = true;
    for (size_t i = graph_.nodes.size(); i-- > 0;) {
      const NodeView node(graph_, graph_.nodes[i]);
      std::vector<Use> uses = std::move(uses_[node.result().index]);
      const bool stored = stored_[node.result().index];
      if (uses.empty() && !stored) continue;
      if (stored || !fuse_ || !fuses(node, uses)) {
        uses = {{groups_.size(), Access::Aligned}};
        groups_.push_back({.result = node.result()});
        loads_.push_back(1);
        costs_.push_back(0);
        if (fuse_ && joins_in_place(node)) {
          groups_.back().joins_in_place = true;
          for (const ValueId input : node.list()) stored_[input.index] = true;
        }
      }
      for (const Use& use : uses) join(NodeId(i), use, uses.size() > 1);
    }
    for (Group& group : groups_) std::ranges::reverse(group.nodes);
    std::ranges::reverse(groups_);
    return std::move(groups_);
  }

 private:
  // A run of elementwise operators, each the only user of the last, that starts at an anchor.
  struct Chain {
    NodeId anchor;
    int narrowest_bytes = 0;
  };

  void trace_chains() {
    const std::vector<int> counts = use_counts(graph_);
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const NodeView node(graph_, graph_.nodes[i]);
      const int bytes = size_bytes(node.result_type().dtype);
      Chain& chain = chains_[node.result().index];
      computed_[node.result().index] = !is_free_view(node);
      if (is_anchor(node.op())) chain = {NodeId(i), bytes};
      if (!keeps_rows(node)) continue;
      for (size_t input = 0; input < node.inputs().size(); ++input) {
        const Chain& before = chains_[node.input(input).index];
        if (before.anchor.valid() && counts[node.input(input).index] == 1 &&
            access_of(node, input) == Access::Aligned) {
          chain = {before.anchor, std::min(before.narrowest_bytes, bytes)};
        }
      }
    }
  }

  // Each input needs whole words to itself, and one that no kernel computes needs one to copy it.
  [[nodiscard]] bool joins_in_place(const NodeView& node) const {
    if (node.op() != Op::Concat) return false;
    size_t copies = 0;
    for (const ValueId input : node.list()) {
      const TensorType& type = graph_.type(input);
      if (type.shape.back() % per_word(type.dtype) != 0) return false;
      if (!computed_[input.index]) ++copies;
    }
    return 2 * copies <= node.list().size();
  }

  [[nodiscard]] int added_loads(const NodeView& node) const {
    const auto is_loaded = [&](ValueId input) { return !graph_.is_constant(input); };
    return static_cast<int>(std::ranges::count_if(node.inputs(), is_loaded)) - 1;
  }

  [[nodiscard]] bool fuses(const NodeView& node, const std::vector<Use>& uses) {
    const auto has_room = [&](const Use& use) {
      return costs_[use.group] + cost(node.op()) <= kMaxNodes &&
             loads_[use.group] + added_loads(node) <= max_loads_;
    };
    if (!std::ranges::all_of(uses, has_room)) return false;
    const Access access = std::ranges::max(uses, {}, &Use::access).access;
    if (is_free_view(node)) return access != Access::Packed || keeps_words(node);

    // Anything else would be computed twice if it had users at different coordinates.
    const size_t index = uses.front().group;
    const bool one_place =
        uses.size() == 1 || (access == Access::Aligned && std::ranges::all_of(uses, [&](auto use) {
                               return use.group == index;
                             }));
    if (!one_place || access > Access::Mapped) return false;
    if (node.op() == Op::Concat) return node.list().size() <= kMaxFusedConcatInputs;

    const Chain& chain = chains_[node.result().index];
    if (!chain.anchor.valid()) return true;
    NodeId& anchor = groups_[index].anchor;
    if (access == Access::Aligned && (!anchor.valid() || anchor == chain.anchor)) {
      anchor = chain.anchor;
      return true;
    }
    // The anchor needs a kernel of its own, which ends where its chain is narrowest.
    return size_bytes(node.result_type().dtype) > chain.narrowest_bytes;
  }

  void join(NodeId id, Use use, bool shared) {
    const NodeView node(graph_, graph_.node(id));
    Group& group = groups_[use.group];
    if (group.nodes.empty()) group.anchor = chains_[node.result().index].anchor;
    if (group.nodes.empty() || group.nodes.back() != id) {
      group.nodes.push_back(id);
      loads_[use.group] += added_loads(node);
      costs_[use.group] += cost(node.op());
    }
    const Access least = shared && is_free_view(node) ? Access::Repeated : Access::Aligned;
    for (size_t input = 0; input < node.inputs().size(); ++input) {
      if (graph_.is_constant(node.input(input))) continue;
      std::vector<Use>& uses = uses_[node.input(input).index];
      const Use next = {use.group, std::max({use.access, access_of(node, input), least})};
      // A second use at the same coordinates is the same use.
      const bool again = !uses.empty() && uses.back().group == next.group &&
                         uses.back().access == next.access && next.access != Access::Mapped;
      if (!again) uses.push_back(next);
    }
  }

  const Graph& graph_;
  int max_loads_;
  bool fuse_;
  std::vector<std::vector<Use>> uses_;
  std::vector<bool> stored_;    // Whatever its users could fuse.
  std::vector<bool> computed_;  // By more than moving elements.
  std::vector<Chain> chains_;
  std::vector<Group> groups_;
  std::vector<size_t> costs_;
  std::vector<int> loads_;  // Per group: at most this many tensors are read.
};

}  // namespace

std::vector<Group> form_groups(const Graph& graph, const DeviceCaps& caps, bool fuse) {
  std::vector<Group> groups = Grouper(graph, caps, fuse).run();
  // A kernel may fill up before it reaches the anchor that it had claimed.
  for (Group& group : groups) {
    if (!std::ranges::contains(group.nodes, group.anchor)) group.anchor = {};
  }
  return groups;
}

}  // namespace tosac::plan
