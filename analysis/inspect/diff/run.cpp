#include "analysis/inspect/diff/run.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/ethosu.h"
#include "analysis/inspect/diff/shared_inputs.h"
#include "base/limits.h"
#include "tosa/reference/interpreter.h"

namespace tosac::diff {
namespace {

DirectError compare_directly(const Tensor& a, const Tensor& b) {
  DirectError error;
  if (a.type.dtype == b.type.dtype && a.data == b.data) return error;
  double squares = 0;
  double squared_errors = 0;
  for (int64_t i = 0, count = a.type.element_count(); i < count; ++i) {
    const double x = a.real(i);
    const double y = b.real(i);
    if (std::isfinite(x)) squares += x * x;
    if (x == y || (std::isnan(x) && std::isnan(y))) continue;
    const double distance = std::isnan(x - y) ? INFINITY : std::abs(x - y);
    ++error.mismatches;
    error.max_error = std::max(error.max_error, distance);
    squared_errors += distance * distance;
  }
  if (squared_errors > 0) error.relative_rms = std::sqrt(squared_errors / squares);
  return error;
}

// A tensor, with each channel of its last axis scaled.
struct Scaled {
  const Tensor& tensor;
  const std::vector<double>* scales = nullptr;

  double operator[](int64_t i) const {
    return tensor.real(i) * (scales == nullptr ? 1 : (*scales)[i % scales->size()]);
  }
};

// By least squares. Nothing if a fit would show nothing, as any two points lie on a line.
std::optional<FittedError> fit(Scaled reals, Scaled integers) {
  const int64_t count = reals.tensor.type.element_count();
  if (count < 3) return std::nullopt;
  double mean_real = 0;
  double mean_integer = 0;
  for (int64_t i = 0; i < count; ++i) {
    mean_real += reals[i];
    mean_integer += integers[i];
  }
  mean_real /= count;
  mean_integer /= count;
  double products = 0;
  double real_squares = 0;
  double integer_squares = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double real = reals[i] - mean_real;
    const double integer = integers[i] - mean_integer;
    products += real * integer;
    real_squares += real * real;
    integer_squares += integer * integer;
  }
  if (!std::isfinite(real_squares) || real_squares == 0) return std::nullopt;
  const double scale = products > 0 ? products / integer_squares : 0;
  FittedError error = {.is_rescaled = integers.scales != nullptr,
                       .map = {scale, scale > 0 ? mean_integer - mean_real / scale : 0}};
  double squared_errors = 0;
  for (int64_t i = 0; i < count; ++i) {
    const double distance = std::abs(reals[i] - mean_real - scale * (integers[i] - mean_integer));
    error.max_error = std::max(error.max_error, distance);
    squared_errors += distance * distance;
  }
  error.relative_rms = std::sqrt(squared_errors / real_squares);
  return error;
}

// Per activation.
std::vector<bool> find_unsigned(const Subject& subject) {
  std::vector<bool> is_unsigned(subject.outline.activations.size());
  if (subject.model() == nullptr) return is_unsigned;
  for (const Operator& op : subject.outline.operators) {
    const Property* flag = find_property(op, "output_unsigned");
    if (flag != nullptr) is_unsigned[op.outputs[0]] = flag->data->integer(0) != 0;
  }
  for (size_t i = 0; const bool flag : unsigned_outputs(subject.model()->graph))
    is_unsigned[subject.outline.outputs[i++].activation] = flag;
  return is_unsigned;
}

// Measures between activations of A and of B.
class Gauge {
 public:
  explicit Gauge(const Diff& diff)
      : scales_{scales_after(diff.a.outline), scales_after(diff.b.outline)},
        is_unsigned_{find_unsigned(diff.a), find_unsigned(diff.b)},
        is_requantised_(diff.changes.affects(Aspect::Quantisation) && !diff.transforms),
        has_raw_bytes_(diff.a.model() == nullptr || diff.b.model() == nullptr) {}

  void measure(Tensor a, Tensor b, std::array<size_t, 2> activations, TensorError& error) const {
    if (without_ones(a.type.shape) != without_ones(b.type.shape)) return;
    error.elements = a.type.element_count();
    const DType x = a.type.dtype;
    const DType y = b.type.dtype;
    const bool is_a_unsigned = is_unsigned_[0][activations[0]];
    const bool is_b_unsigned = is_unsigned_[1][activations[1]];
    // A stream's bytes are whatever the model's are.
    if (is_a_unsigned || (has_raw_bytes_ && is_b_unsigned)) a = as_unsigned(a);
    if (is_b_unsigned || (has_raw_bytes_ && is_a_unsigned)) b = as_unsigned(b);
    if (is_float(x) == is_float(y) && (is_float(x) || size_bytes(x) == size_bytes(y))) {
      error.direct = compare_directly(a, b);
      if (is_float(x) || error.is_identical() || !is_requantised_ || has_raw_bytes_) return;
    }
    const Scaled of_a = scaled(0, activations[0], a);
    const Scaled of_b = scaled(1, activations[1], b);
    error.fitted = is_float(y) ? fit(of_b, of_a) : fit(of_a, of_b);
    if (error.fitted) error.fitted->maps_b = !is_float(y);
  }

 private:
  // Where weights have a scale per channel, so have the sums.
  [[nodiscard]] Scaled scaled(int side, size_t activation, const Tensor& tensor) const {
    const std::vector<double>* scales = scales_[side][activation];
    return {tensor, scales != nullptr && scales->size() > 1 ? scales : nullptr};
  }

  std::array<std::vector<const std::vector<double>*>, 2> scales_;
  std::array<std::vector<bool>, 2> is_unsigned_;
  bool is_requantised_;
  bool has_raw_bytes_;
};

// It gets each result of the outermost graph, with its activation.
using Observer = std::function<void(size_t, const Tensor&)>;

Result<std::vector<Tensor>> execute(const Subject& subject, std::span<const Tensor> inputs,
                                    const Observer& observe, const RunOptions& options) {
  if (const ethosu::Executable* executable = subject.executable()) {
    std::vector<Bytes> bytes(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) bytes[i] = inputs[i].data.view();
    return within(subject.name, run_executable(*executable, bytes));
  }
  const auto observer = [&](const NodeView& node, std::span<const Tensor> /*inputs*/,
                            std::span<const Tensor> results) {
    for (size_t i = 0; i < results.size(); ++i) observe(node.result(i).index, results[i]);
  };
  return within(subject.name,
                interpret(subject.model()->graph, inputs, {options.progress, observer}));
}

bool has_parted(const TensorError& error) {
  if (error.direct) return error.direct->mismatches > 0;
  return error.fitted && error.fitted->relative_rms > Run::kParting;
}

// A result of A's, kept until B gives its counterpart.
struct Awaited {
  TensorError error;
  size_t activation = 0;
  std::optional<Tensor> value;
};

// By A's activation. Operators on constants alone are no layers.
std::map<size_t, Awaited> pair_results(const Diff& diff) {
  std::map<size_t, Awaited> pairs;
  std::vector<bool> is_constant(diff.a.outline.activations.size());
  for (size_t i = 0; const std::optional<size_t> partner : diff.changes.matching.operators.in_b) {
    const Operator& op = diff.a.outline.operators[i++];
    if (op.type != "VARIABLE" &&
        std::ranges::all_of(op.inputs, [&](size_t input) { return is_constant[input]; })) {
      for (const size_t output : op.outputs) is_constant[output] = true;
    } else if (partner) {
      const std::vector<size_t>& others = diff.b.outline.operators[*partner].outputs;
      for (size_t k = 0; k < std::min(op.outputs.size(), others.size()); ++k)
        pairs[op.outputs[k]] = {{i - 1, *partner}, others[k]};
    }
  }
  return pairs;
}

Result<> run_delegates(Diff& diff, const RunOptions& options) {
  if (!diff.is_same_kind || options.inputs_a || options.inputs_b || diff.delegates.empty()) {
    const std::string& name = diff.a.program() != nullptr ? diff.a.name : diff.b.name;
    Failure failure = unsupported("{}: tosac runs the delegates of a program, not all of it", name);
    failure.error().notes.push_back(fmt::format("name one, as in {}#0", name));
    return failure;
  }
  for (Diff& delegate : diff.delegates) TRY(run_both(delegate, options));
  return {};
}

}  // namespace

Result<> run_both(Diff& diff, const RunOptions& options) {
  if (diff.a.program() != nullptr || diff.b.program() != nullptr)
    return run_delegates(diff, options);
  Run run;
  const std::array<std::vector<Tensor>, 2> inputs = TRY(share_inputs(diff, options, run));
  const Gauge gauge(diff);
  std::map<size_t, Awaited> awaited;
  if (diff.a.model() != nullptr) awaited = pair_results(diff);
  std::map<size_t, size_t> counterparts;
  int64_t kept_bytes = 0;
  for (const auto& [activation, each] : awaited) {
    counterparts[each.activation] = activation;
    kept_bytes += diff.a.outline.activations[activation].size_bytes;
  }
  TRY(within(diff.a.name,
             check_limit(Limit::MemoryBytes, kept_bytes, "the results to compare take {} bytes")));

  const auto keep = [&](size_t activation, const Tensor& value) {
    if (const auto found = awaited.find(activation); found != awaited.end())
      found->second.value = value;
  };
  const auto measure = [&](size_t activation, const Tensor& value) {
    const auto found = counterparts.find(activation);
    if (found == counterparts.end()) return;
    Awaited& each = awaited[found->second];
    if (!each.value) return;
    gauge.measure(*each.value, value, {found->second, activation}, each.error);
    run.layers.push_back(each.error);
    each.value.reset();
  };
  const std::vector<Tensor> of_a = TRY(execute(diff.a, inputs[0], keep, options));
  const std::vector<Tensor> of_b = TRY(execute(diff.b, inputs[1], measure, options));

  std::ranges::stable_sort(run.layers, {}, &TensorError::a);
  if (const auto first = std::ranges::find_if(run.layers, has_parted); first != run.layers.end())
    run.first_parting = first - run.layers.begin();
  for (size_t a = 0; a < of_a.size(); ++a) {
    const std::optional<size_t> b = diff.changes.matching.outputs.in_b[a];
    if (!b) continue;
    gauge.measure(of_a[a], of_b[*b],
                  {diff.a.outline.outputs[a].activation, diff.b.outline.outputs[*b].activation},
                  run.outputs.emplace_back(a, *b));
  }
  diff.run = std::move(run);
  return {};
}

}  // namespace tosac::diff
