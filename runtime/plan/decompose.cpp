#include "runtime/plan/decompose.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "tosa/verifier.h"

namespace tosac::plan {
namespace {

// Every input of a CONCAT is loaded for every element of its result.
constexpr int kMaxConcatInputs = 8;
// The two matrices of a transform of this length take 64 MiB each.
constexpr int64_t kMaxFftLength = 4096;

// Appends the nodes that stand for one original node.
class Expansion {
 public:
  Expansion(Graph& graph, const Node& original) : graph_(graph), original_(original) {}

  [[nodiscard]] NodeView node() const { return {graph_, original_}; }
  [[nodiscard]] Shape shape(ValueId value) const { return graph_.type(value).shape; }
  ValueId constant(Tensor tensor) { return graph_.add_constant(std::move(tensor)); }

  Result<ValueId> add(Op op, std::vector<ValueId> operands) {
    const DType type = node().result_type().dtype;
    return TRY(append_node(graph_, op, std::move(operands), type, original_.origin)).front();
  }

  void finish(size_t result, ValueId value) {
    graph_.nodes.push_back(
        {Op::Identity, {value}, {original_.results[result]}, {}, original_.origin});
  }

 private:
  Graph& graph_;
  const Node& original_;
};

Result<> split_concat(Expansion& out, size_t width) {
  const ValueId axis = out.node().operand(Arg::Axis);
  std::vector<ValueId> parts(out.node().list().begin(), out.node().list().end());
  while (parts.size() > 1) {
    std::vector<ValueId> joined;
    for (size_t i = 0; i < parts.size(); i += width) {
      std::vector<ValueId> operands = {axis};
      for (const ValueId part : std::span(parts).subspan(i, std::min(width, parts.size() - i))) {
        operands.push_back(part);
      }
      joined.push_back(TRY(out.add(Op::Concat, operands)));
    }
    parts = std::move(joined);
  }
  out.finish(0, parts.front());
  return {};
}

struct Complex {
  ValueId real;
  ValueId imag;  // Invalid where it is zero.
};

// cos(2 pi k / n), exactly 0 at the quarter turns.
double cosine(int64_t k, int64_t n) {
  k %= n;
  if (4 * k == n || 4 * k == 3 * n) return 0;
  return std::cos(2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

// Transforms the last axis of [N,rows,length] to `outputs` frequencies, and swaps it with the rows.
Result<Complex> transform_rows(Expansion& out, Complex input, int64_t outputs, bool inverse) {
  const Shape shape = out.shape(input.real);
  const int64_t length = shape[2];
  if (length > kMaxFftLength) {
    return unsupported("a length of {} is past the kernels' limit of {}", length, kMaxFftLength);
  }
  const auto matrix = [&](int64_t quarter_turns) {
    std::vector<double> values(length * outputs);
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      values[i] = cosine(4 * (i / outputs) * (i % outputs) + quarter_turns * length, 4 * length);
    }
    return out.constant(real_tensor({DType::Fp32, {1, length, outputs}}, values));
  };
  const Complex twiddle = {matrix(0), matrix(inverse ? 3 : 1)};
  const ValueId zero = out.constant(zero_tensor({DType::Fp32, {1}}));
  const auto times = [&](ValueId part, ValueId factor) -> Result<ValueId> {
    const ValueId flat = out.constant(shape_tensor({1, shape[0] * shape[1], length}));
    return out.add(Op::Matmul, {TRY(out.add(Op::Reshape, {part, flat})), factor, zero, zero});
  };
  Complex result = {TRY(times(input.real, twiddle.real)), TRY(times(input.real, twiddle.imag))};
  if (input.imag.valid()) {
    result.real = TRY(out.add(Op::Sub, {result.real, TRY(times(input.imag, twiddle.imag))}));
    result.imag = TRY(out.add(Op::Add, {result.imag, TRY(times(input.imag, twiddle.real))}));
  }
  for (ValueId* part : {&result.real, &result.imag}) {
    const ValueId batched = out.constant(shape_tensor({shape[0], shape[1], outputs}));
    *part = TRY(out.add(Op::Reshape, {*part, batched}));
    *part = TRY(out.add(Op::Transpose, {out.constant(ints_attribute({0, 2, 1})), *part}));
  }
  return result;
}

// The transform is separable, so it is a matrix product along each axis.
Result<> expand_fft(Expansion& out) {
  const NodeView node = out.node();
  const bool complex = node.op() == Op::Fft2d;
  const bool inverse = complex && node.flag(Arg::Inverse);
  const Shape shape = node.result_type().shape;
  Complex value = {node.input(0), complex ? node.input(1) : ValueId()};
  value = TRY(transform_rows(out, value, shape[2], inverse));
  value = TRY(transform_rows(out, value, shape[1], inverse));
  out.finish(0, value.real);
  out.finish(1, value.imag);
  return {};
}

}  // namespace

Result<Graph> decompose(Graph graph, const DeviceCaps& caps) {
  const size_t concat_width = std::min(kMaxConcatInputs, caps.max_storage_buffers - 1);
  for (Node& node : std::exchange(graph.nodes, {})) {
    Expansion out(graph, node);
    const NodeView view = out.node();
    if (node.op == Op::Fft2d || node.op == Op::Rfft2d) {
      TRY(within(view.describe(), expand_fft(out)));
    } else if (node.op == Op::Concat && view.list().size() > concat_width) {
      TRY(split_concat(out, concat_width));
    } else if (info(node.op).fusion == Fusion::None) {
      return within(view.describe(), Result<Graph>(unsupported("there is no kernel for it")));
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
  return graph;
}

}  // namespace tosac::plan
