#include "analysis/inspect/diff/shared_inputs.h"

#include <algorithm>
#include <cmath>

#include "analysis/ethosu.h"
#include "analysis/execution.h"
#include "analysis/random_inputs.h"
#include "tosa/reference/demands.h"

namespace tosac::diff {
namespace {

constexpr char kLetters[] = "AB";

// The model's graph, or one with only a stream's inputs.
Result<Graph> graph_of(const Subject& subject) {
  if (const Model* model = subject.model()) {
    Result<> known = within(subject.name, require_static(model->graph));
    if (known) return model->graph;
    known.error().notes.emplace_back("give --input-shape, as in 1x540x960x3, or --input files");
    return Failure(known.error());
  }
  Graph graph;
  for (const ethosu::IoTensor& port : subject.executable()->inputs)
    graph.add_input(type_of(port), "");
  return graph;
}

// Moves the channels of a rank-4 tensor between second and last, if that gives it `shape`.
std::optional<Tensor> in_other_layout(const Tensor& tensor, const Shape& shape) {
  const Shape& own = tensor.type.shape;
  if (own.size() != 4) return std::nullopt;
  const bool is_nchw = without_ones(shape) == without_ones({own[0], own[2], own[3], own[1]});
  if (!is_nchw && without_ones(shape) != without_ones({own[0], own[3], own[1], own[2]}))
    return std::nullopt;
  const int64_t rows = is_nchw ? own[1] : own[1] * own[2];
  const int64_t image = own[1] * own[2] * own[3];
  std::vector<int64_t> bits(tensor.type.element_count());
  for (int64_t i = 0; i < std::ssize(bits); ++i) {
    const int64_t within_image = i % image;
    bits[i] = tensor.integer(i - within_image + within_image % rows * (image / rows) +
                             within_image / rows);
  }
  return integer_tensor({tensor.type.dtype, shape}, bits);
}

struct IntegerRange {
  double least = 0;
  double most = 0;

  // How far the integers go from a zero point, in the longer direction.
  [[nodiscard]] double reach(double zero_point) const {
    return std::max(most - zero_point, zero_point - least);
  }
};

// The scale at which the integers just cover these floats.
double covering_scale(std::span<const double> floats, IntegerRange range, double zero_point) {
  double scale = 0;
  for (const double value : floats) {
    const double room = (value < 0 ? range.least : range.most) - zero_point;
    if (std::isfinite(value) && room != 0) scale = std::max(scale, value / room);
  }
  return scale > 0 ? scale : 1;
}

class Sharer {
 public:
  Sharer(const Diff& diff, const std::array<Graph, 2>& graphs, int source)
      : diff_(diff), graphs_(graphs), source_(source), target_(1 - source) {}

  Result<std::vector<Tensor>> derive(std::span<const Tensor> given, Run& run) const {
    const Pairing& pairing = diff_.changes.matching.inputs;
    const Graph& graph = graphs_[target_];
    // Conversion makes inputs of a model's variables.
    const std::vector<Tensor> state = initial_state(graphs_[source_]);
    std::vector<Tensor> inputs;
    for (size_t i = 0;
         const std::optional<size_t> from : target_ == 0 ? pairing.in_b : pairing.in_a) {
      const TensorType& type = graph.type(graph.inputs[i].value);
      const size_t variable = i - given.size();
      if (!from && (i < given.size() || variable >= state.size()))
        return refusal(i, "has no counterpart");
      std::string how = from && *from != i ? fmt::format(" input {}", *from) : "";
      Tensor tensor = from ? given[*from] : state[variable];
      if (without_ones(tensor.type.shape) != without_ones(type.shape)) {
        const std::optional<Tensor> moved = in_other_layout(tensor, type.shape);
        if (!moved)
          return refusal(i, fmt::format("is {}, but the other's is {}", type, tensor.type));
        tensor = *moved;
        how += ", with its channels moved";
      }
      tensor.type.shape = type.shape;
      if (from && tensor.type.dtype != type.dtype) tensor = convert(tensor, type, *from, i, how);
      if (!how.empty()) {
        run.inputs.push_back(
            fmt::format("{}'s input {} is {}'s{}.", kLetters[target_], i, kLetters[source_], how));
      }
      inputs.push_back(std::move(tensor));
      ++i;
    }
    return inputs;
  }

 private:
  [[nodiscard]] const Subject& subject(int side) const { return side == 0 ? diff_.a : diff_.b; }

  [[nodiscard]] Failure refusal(size_t input, std::string_view reason) const {
    Failure failure = fail(Code::Usage, "the same data cannot serve both models: input {} of {} {}",
                           input, subject(target_).name, reason);
    failure.error().notes.emplace_back(
        "give --input files for all of A's inputs, then for all of B's");
    return failure;
  }

  [[nodiscard]] InputMeaning meaning_of(int side, size_t input) const {
    const std::optional<Quantisation>& summary = diff_.quantisation;
    const bool applies = summary && summary->is_a_float == (side == 1);
    return infer_input(subject(1 - side).outline, subject(side).outline,
                       applies ? std::span(summary->layers) : std::span<const WeightFit>(), input);
  }

  [[nodiscard]] IntegerRange range_of(int side, size_t input) const {
    const Graph& graph = graphs_[side];
    const DType dtype = graph.type(graph.inputs[input].value).dtype;
    const double shift = unsigned_inputs(graph)[input] ? -min_value(dtype) : 0;
    return {min_value(dtype) + shift, max_value(dtype) + shift};
  }

  [[nodiscard]] Tensor quantised(std::vector<double> values, const TensorType& type, size_t input,
                                 Affine map) const {
    const auto [least, most] = range_of(target_, input);
    for (double& value : values) {
      value = std::nearbyint((std::isnan(value) ? 0 : value) / map.scale + map.zero_point);
      value = std::clamp(value, least, most);
    }
    return real_tensor(type, values);
  }

  // It adds what it did to `how`.
  Tensor convert(const Tensor& given, const TensorType& type, size_t from, size_t to,
                 std::string& how) const {
    const DType dtype = given.type.dtype;
    if (is_float(dtype) && is_float(type.dtype)) {
      how += fmt::format(", as {}", type.dtype);
      return real_tensor(type, given.reals());
    }
    if (is_float(dtype)) {
      const std::vector<double> values = given.reals();
      const InputMeaning meaning = meaning_of(target_, to);
      const double zero_point = meaning.zero_point.value_or(0);
      const double scale =
          meaning.scale.value_or(covering_scale(values, range_of(target_, to), zero_point));
      how += ", quantised" + explain(meaning, scale, "which just covers the data");
      return quantised(values, type, to, {scale, zero_point});
    }
    // A VGF widens int4, and a stream has bytes for bools.
    if (!is_float(type.dtype) && size_bytes(dtype) == size_bytes(type.dtype))
      return quantised(given.reals(), type, to, {});

    const IntegerRange range = range_of(source_, from);
    const InputMeaning meaning = meaning_of(source_, from);
    const double zero_point = meaning.zero_point.value_or(0);
    const double scale = meaning.scale.value_or(1 / range.reach(zero_point));
    std::vector<double> values = (range.least == 0 ? as_unsigned(given) : given).reals();
    for (double& value : values) value = (value - zero_point) * scale;
    if (is_float(type.dtype)) {
      how += ", as floats" + explain(meaning, scale, "which keeps them within 1");
      return real_tensor(type, values);
    }
    const double other = meaning_of(target_, to).zero_point.value_or(0);
    how += fmt::format(", stretched to the range of {}", type.dtype);
    return quantised(values, type, to, {1 / range_of(target_, to).reach(other), other});
  }

  static std::string explain(const InputMeaning& meaning, double scale, std::string_view fallback) {
    return fmt::format(
        " with zero point {} ({}) and scale {:.6g} ({})", meaning.zero_point.value_or(0),
        meaning.zero_point ? "from the model" : "assumed", scale,
        meaning.scale ? "from the first layer's biases" : fmt::format("assumed, {}", fallback));
  }

  const Diff& diff_;
  const std::array<Graph, 2>& graphs_;
  int source_;
  int target_;
};

// The side whose random data can serve the other exactly: integers lose nothing as floats, a graph
// knows which values its operators allow, and variables have initial values.
int leading_side(const Diff& diff, const std::array<Graph, 2>& graphs) {
  const auto merit = [&](const Subject& subject, const Graph& graph) {
    const auto integers = std::ranges::count_if(
        graph.inputs, [&](const Port& port) { return !is_float(graph.type(port.value).dtype); });
    return std::tuple(graph.variables.size(), graph.inputs.size(), integers,
                      subject.model() != nullptr);
  };
  return merit(diff.b, graphs[1]) > merit(diff.a, graphs[0]) ? 1 : 0;
}

}  // namespace

Tensor as_unsigned(const Tensor& tensor) {
  const int bits = 8 * size_bytes(tensor.type.dtype);
  if (bits > 16) return tensor;
  std::vector<int64_t> values = tensor.integers();
  for (int64_t& value : values) value &= (int64_t{1} << bits) - 1;
  return integer_tensor({DType::Int32, tensor.type.shape}, values);
}

Result<std::array<std::vector<Tensor>, 2>> share_inputs(const Diff& diff, const RunOptions& options,
                                                        Run& run) {
  std::array<Graph, 2> graphs;
  graphs[0] = TRY(graph_of(diff.a));
  graphs[1] = TRY(graph_of(diff.b));
  TRY(within(diff.a.name, check_reference_demands(graphs[0])));
  TRY(within(diff.b.name, check_reference_demands(graphs[1])));
  if (options.inputs_a && options.inputs_b) return std::array{*options.inputs_a, *options.inputs_b};
  const int source = options.inputs_a ? 0 : options.inputs_b ? 1 : leading_side(diff, graphs);
  const std::optional<std::vector<Tensor>>& given =
      source == 0 ? options.inputs_a : options.inputs_b;
  if (!given) run.seed = options.seed;
  std::array<std::vector<Tensor>, 2> inputs;
  inputs[source] = given ? *given : random_inputs(graphs[source], options.seed).tensors;
  inputs[1 - source] = TRY(Sharer(diff, graphs, source).derive(inputs[source], run));
  return inputs;
}

}  // namespace tosac::diff
