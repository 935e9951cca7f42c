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
constexpr int64_t kMaxDirectFftLength = 256;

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

// A discrete Fourier transform, as matrix products. Every value is [batch,rows,columns].
class Fourier {
 public:
  Fourier(Expansion& out, bool inverse) : out_(out), inverse_(inverse) {}

  // Transforms each row, keeps its first `outputs` frequencies, and swaps rows with columns.
  Result<Complex> transform_rows(Complex value, int64_t outputs) {
    const Shape shape = out_.shape(value.real);
    value = TRY(reshape(TRY(transform(value)), shape));
    const ValueId size = out_.constant(shape_tensor({shape[0], shape[1], outputs}));
    for (ValueId* part : {&value.real, &value.imag}) {
      *part = TRY(out_.add(Op::Slice, {*part, out_.constant(shape_tensor({0, 0, 0})), size}));
    }
    return transposed(value);
  }

 private:
  // The result has the input's elements, in no particular shape.
  Result<Complex> transform(Complex value) {
    const int64_t length = out_.shape(value.real).back();
    const int64_t rows = element_count(out_.shape(value.real)) / length;
    if (length <= kMaxDirectFftLength) {
      return multiply(Op::Matmul, TRY(reshape(value, {1, rows, length})),
                      roots_of_unity(length, length, length));
    }
    // One step of Cooley and Tukey's algorithm keeps the matrices small.
    const int64_t coarse = kMaxDirectFftLength / 4;
    const int64_t fine = length / coarse;
    value = TRY(transform(TRY(transposed(TRY(reshape(value, {rows, coarse, fine}))))));
    value = TRY(multiply(Op::Mul, TRY(reshape(value, {rows, fine, coarse})),
                         roots_of_unity(fine, coarse, length)));
    value = TRY(transform(TRY(transposed(value))));
    return transposed(TRY(reshape(value, {rows, coarse, fine})));
  }

  // Element (i, j) is the n-th root of unity to the power i * j.
  Complex roots_of_unity(int64_t rows, int64_t columns, int64_t n) {
    const auto matrix = [&](int64_t quarter_turns) {
      std::vector<double> values(rows * columns);
      for (int64_t i = 0; i < std::ssize(values); ++i) {
        values[i] = cosine(4 * (i / columns) * (i % columns) + quarter_turns * n, 4 * n);
      }
      return out_.constant(real_tensor({DType::Fp32, {1, rows, columns}}, values));
    };
    return {matrix(0), matrix(inverse_ ? 3 : 1)};
  }

  // With MATMUL or MUL.
  Result<Complex> multiply(Op op, Complex a, Complex b) {
    const ValueId zero =
        out_.constant(zero_tensor({op == Op::Mul ? DType::Int8 : DType::Fp32, {1}}));
    const auto times = [&](ValueId x, ValueId y) {
      return out_.add(op, op == Op::Mul ? std::vector{x, y, zero} : std::vector{x, y, zero, zero});
    };
    Complex product = {TRY(times(a.real, b.real)), TRY(times(a.real, b.imag))};
    if (a.imag.valid()) {
      product.real = TRY(out_.add(Op::Sub, {product.real, TRY(times(a.imag, b.imag))}));
      product.imag = TRY(out_.add(Op::Add, {product.imag, TRY(times(a.imag, b.real))}));
    }
    return product;
  }

  Result<Complex> reshape(Complex value, const Shape& shape) {
    const ValueId target = out_.constant(shape_tensor(shape));
    for (ValueId* part : {&value.real, &value.imag}) {
      if (part->valid()) *part = TRY(out_.add(Op::Reshape, {*part, target}));
    }
    return value;
  }

  Result<Complex> transposed(Complex value) {
    const ValueId perms = out_.constant(ints_attribute({0, 2, 1}));
    for (ValueId* part : {&value.real, &value.imag}) {
      if (part->valid()) *part = TRY(out_.add(Op::Transpose, {perms, *part}));
    }
    return value;
  }

  Expansion& out_;
  bool inverse_;
};

// The transform is separable, so it is done along each axis in turn.
Result<> expand_fft(Expansion& out) {
  const NodeView node = out.node();
  const bool complex = node.op() == Op::Fft2d;
  const Shape shape = node.result_type().shape;
  Fourier fourier(out, complex && node.flag(Arg::Inverse));
  Complex value = {node.input(0), complex ? node.input(1) : ValueId()};
  value = TRY(fourier.transform_rows(value, shape[2]));
  value = TRY(fourier.transform_rows(value, shape[1]));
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
