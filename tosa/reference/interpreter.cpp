#include "tosa/reference/interpreter.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/limits.h"
#include "base/text.h"
#include "tosa/custom.h"
#include "tosa/reference/demands.h"
#include "tosa/reference/operation.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

using reference::Operation;
using Tensors = std::vector<Tensor>;

// The ERROR_IFs that the verifier cannot check when a zero point is not constant.
Result<> check_zero_points(const Operation& op) {
  for (const Arg arg :
       {Arg::InputZp, Arg::Input1Zp, Arg::WeightZp, Arg::OutputZp, Arg::AZp, Arg::BZp}) {
    if (!op.has(arg) || op.type(arg).dtype == DType::Int8) continue;
    const double zero_point = op.value(arg).real(0);
    const bool is_unsigned =
        op.op() == Op::Rescale &&
        op.flag(arg == Arg::InputZp ? Arg::InputUnsigned : Arg::OutputUnsigned);
    if (zero_point != 0 && !(is_unsigned && zero_point == INT16_MIN)) {
      return malformed("{} is {}, but must be {} for {}", arg, zero_point,
                       is_unsigned ? "0 or 32768" : "0", op.type(arg).dtype);
    }
  }
  return {};
}

Result<> dispatch(Operation& op) {
  CHECK(!info(op.op()).has_effects() && op.values().size() == op.inputs().size());
  TRY(check_zero_points(op));
  switch (info(op.op()).fusion) {
    case Fusion::Elementwise: return run_elementwise(op);
    case Fusion::Contraction: return run_contraction(op);
    case Fusion::View: run_view(op); break;
    case Fusion::Sample:
      if (op.op() == Op::Gather) return run_gather(op);
      run_resize(op);
      break;
    case Fusion::Reduction:
      if (op.op() == Op::Scatter) return run_scatter(op);
      return op.has(Arg::Kernel) ? run_pool(op) : run_reduction(op);
    case Fusion::None:
      if (is_shader(op))
        return unsupported("a custom shader needs a device, so the reference cannot run it");
      if (op.op() == Op::Custom) {
        return unsupported("the reference cannot run the custom operator {} of domain {}",
                           quote(op.text(Arg::OperatorName)), quote(op.text(Arg::DomainName)));
      }
      run_fft(op);
      break;
  }
  return {};
}

Result<std::vector<reference::Output>> compute(const NodeView& node, std::span<const Tensor> inputs,
                                               bool keep_unrounded) {
  Operation op(node, inputs, keep_unrounded);
  if (const Result<> done = dispatch(op); !done) return Failure(done.error().within(op.describe()));
  return std::move(op.outputs());
}

// The values of one run of a graph. Each is dropped after its last use.
class Frame {
 public:
  explicit Frame(const Graph& graph)
      : graph_(graph), values_(graph.value_count()), uses_(use_counts(graph)) {}

  void define(ValueId id, const Tensor& tensor) {
    if (uses_[id.index] > 0) values_[id.index] = tensor;
  }

  Tensor use(ValueId id) {
    if (graph_.is_constant(id)) return graph_.constant(id);
    return --uses_[id.index] > 0 ? values_[id.index] : std::exchange(values_[id.index], {});
  }

 private:
  const Graph& graph_;
  Tensors values_;
  std::vector<int> uses_;
};

class Interpreter {
 public:
  Interpreter(const Graph& graph, const InterpreterOptions& options)
      : outermost_(graph), options_(options) {
    for (const Variable& variable : graph.variables) variables_[variable.name] = variable.initial;
    for (const Node& node : graph.nodes) total_work_ += estimated_work({graph, node});
  }

  Result<Tensors> run(const Graph& graph, std::span<const Tensor> inputs) {
    Frame frame(graph);
    for (size_t i = 0; i < inputs.size(); ++i) frame.define(graph.inputs[i].value, inputs[i]);
    for (const Node& node : graph.nodes) {
      const NodeView view(graph, node);
      TRY(check_reference_work(work_spent_ += reference_work(view)));
      Tensors operands;
      for (const ValueId input : view.inputs()) operands.push_back(frame.use(input));
      const Tensors results = TRY(run_node(view, operands));
      for (size_t i = 0; i < results.size(); ++i) frame.define(node.results[i], results[i]);
      if (&graph == &outermost_) report(view, operands, results);
    }
    Tensors outputs;
    for (const Port& output : graph.outputs) outputs.push_back(frame.use(output.value));
    return outputs;
  }

 private:
  void report(const NodeView& node, const Tensors& operands, const Tensors& results) {
    work_done_ += estimated_work(node);
    if (options_.observer) options_.observer(node, operands, results);
    if (options_.progress) options_.progress(work_done_ / total_work_);
  }

  Result<Tensors> run_node(const NodeView& node, const Tensors& operands) {
    if (info(node.op()).has_effects()) return run_effects(node, operands);
    if (options_.run_shader && is_shader(node)) return options_.run_shader(node, operands);
    return evaluate(node, operands);
  }

  Result<Tensors> run_effects(const NodeView& node, const Tensors& operands) {
    Result<Tensors> results = node.op() == Op::CondIf      ? run_branch(node, operands)
                              : node.op() == Op::WhileLoop ? run_loop(node, operands)
                                                           : access_variable(node, operands);
    return results ? results : Failure(results.error().within(node.describe()));
  }

  Result<Tensors> run_branch(const NodeView& node, std::span<const Tensor> operands) {
    return run(node.node().regions[operands[0].integer(0) != 0 ? 0 : 1], operands.subspan(1));
  }

  Result<Tensors> run_loop(const NodeView& node, Tensors carried) {
    while (TRY(run(node.node().regions[0], carried))[0].integer(0) != 0) {
      TRY(check_limit(Limit::LoopTrips, ++trips_, "it has not ended at trip {}"));
      carried = TRY(run(node.node().regions[1], carried));
    }
    return carried;
  }

  Result<Tensors> access_variable(const NodeView& node, const Tensors& operands) {
    std::optional<Tensor>& contents = variables_[node.text(Arg::Name)];
    if (node.op() == Op::VariableWrite) {
      contents = operands[0];
      return Tensors{};
    }
    if (contents) return Tensors{*contents};
    return fail(Code::Undefined, "variable {} has no initial value, and must be written first",
                quote(node.text(Arg::Name)));
  }

  const Graph& outermost_;
  const InterpreterOptions& options_;
  std::map<std::string_view, std::optional<Tensor>> variables_;
  int64_t trips_ = 0;      // Of all loops together.
  double work_spent_ = 0;  // In regions too, unlike the two below.
  double total_work_ = 0;
  double work_done_ = 0;
};

Result<> check_inputs(const Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size()) {
    return malformed("the model takes {} inputs, but was given {}", graph.inputs.size(),
                     inputs.size());
  }
  if (!is_static(graph)) return fail(Code::Usage, "the model's unknown dimensions must be fixed");
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorType& type = graph.type(graph.inputs[i].value);
    if (inputs[i].type != type) {
      return malformed("input {} is {}, but was given {}", quote(graph.inputs[i].name), type,
                       inputs[i].type);
    }
    CHECK(std::ssize(inputs[i].data.view()) == type.size_bytes());
  }
  return {};
}

}  // namespace

Result<Tensors> interpret(const Graph& graph, std::span<const Tensor> inputs,
                          const InterpreterOptions& options) {
  TRY(check_inputs(graph, inputs));
  TRY(check_reference_demands(graph));
  return Interpreter(graph, options).run(graph, inputs);
}

Result<Tensors> evaluate(const NodeView& node, std::span<const Tensor> inputs) {
  if (node.op() == Op::Reshape || node.op() == Op::Identity) {
    return Tensors{{node.result_type(), inputs[0].data}};
  }
  Tensors results;
  for (reference::Output& output : TRY(compute(node, inputs, false))) {
    results.push_back(output.take_tensor());
  }
  return results;
}

Result<std::vector<std::vector<double>>> evaluate_unrounded(const NodeView& node,
                                                            std::span<const Tensor> inputs) {
  std::vector<std::vector<double>> results;
  for (reference::Output& output : TRY(compute(node, inputs, true))) {
    results.push_back(output.take_unrounded());
  }
  return results;
}

double estimated_work(const NodeView& node) {
  constexpr double kProductsPerElement = 16;
  if (info(node.op()).has_effects() || node.op() == Op::Custom) return 1;
  const TensorType& input = node.input_type();
  const TensorType& result = node.result_type();
  double reads = 1;
  if (node.has(Arg::Kernel)) reads = element_count(node.integers(Arg::Kernel));
  if (node.has(Arg::InputReal)) reads = input.shape[1] + input.shape[2];
  if (node.op() == Op::Matmul) reads += input.shape.back() / kProductsPerElement;
  if (node.has(Arg::Weight)) {
    reads += node.type(Arg::Weight).element_count() / kProductsPerElement / result.shape.back();
  }
  return input.element_count() + reads * result.element_count();
}

}  // namespace tosac
