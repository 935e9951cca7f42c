#include "tosa/testing/random_builder.h"

#include <algorithm>
#include <numeric>

#include "tosa/reference/interpreter.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

bool is_degenerate(const Tensor& tensor) {
  const int64_t count = tensor.type.element_count();
  if (count < 6) return false;
  if (tensor.type.dtype == DType::Bool) return tensor.is_splat();
  std::map<int64_t, int64_t> counts;
  return std::ranges::any_of(tensor.integers(),
                             [&](int64_t value) { return ++counts[value] * 5 > count * 4; });
}

}  // namespace

int64_t RandomBuilder::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(bits_() % static_cast<uint64_t>(high - low + 1));
}

std::vector<int64_t> RandomBuilder::permutation(int64_t size) {
  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < size; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

int64_t RandomBuilder::largest_magnitude(ValueId value) const {
  const auto [low, high] = std::ranges::minmax(data_.at(value).integers());
  return std::max(-low, high);
}

ValueId RandomBuilder::constant(Tensor tensor) {
  const ValueId id = graph_.add_constant(tensor);
  data_[id] = std::move(tensor);
  return id;
}

ValueId RandomBuilder::scalar(DType dtype, int64_t value) {
  return constant(integer_tensor({dtype, {1}}, {value}));
}

ValueId RandomBuilder::zero_point(DType dtype) {
  if (dtype != DType::Int8) return scalar(dtype, 0);
  return scalar(dtype, chance(70) ? between(-30, 30) : one_of({-128, 0, 127}));
}

ValueId RandomBuilder::source(const TensorType& type, int64_t low, int64_t high,
                              int input_percent) {
  std::vector<int64_t> values(type.element_count());
  for (int64_t& value : values) value = chance(4) ? one_of({low, high}) : between(low, high);
  if (!chance(input_percent)) return constant(integer_tensor(type, values));
  const ValueId id = graph_.add_input(type, fmt::format("input_{}", graph_.inputs.size()));
  data_[id] = integer_tensor(type, values);
  return id;
}

ValueId RandomBuilder::source(const TensorType& type, int input_percent) {
  const int headroom = type.dtype == DType::Int32 ? one_of({0, 2, 12, 20}) : 0;
  return source(type, min_value(type.dtype) >> headroom, max_value(type.dtype) >> headroom,
                input_percent);
}

ValueId RandomBuilder::partner(ValueId value) {
  TensorType wanted = type(value);
  for (const ValueId earlier : pool_) {
    if (type(earlier) == wanted && chance(earlier == value ? 10 : 50)) return earlier;
  }
  if (chance(50)) {
    for (int64_t& size : wanted.shape) size = chance(50) ? 1 : size == 1 ? between(1, 3) : size;
  }
  return source(wanted, 40);
}

ValueId RandomBuilder::add(Op op, const std::vector<Tensor>& attributes,
                           const std::vector<ValueId>& inputs, DType result) {
  std::vector<ValueId> operands;
  std::vector<Tensor> values;
  operands.reserve(attributes.size() + inputs.size());
  for (const Tensor& attribute : attributes) operands.push_back(graph_.add_constant(attribute));
  for (const ValueId input : inputs) {
    operands.push_back(input);
    values.push_back(data_.at(input));
  }
  const auto results =
      append_node(graph_, op, std::move(operands), result, fmt::format("n{}", graph_.nodes.size()));
  if (!results || type(results->front()).element_count() > limits_.max_elements) throw Rejected();
  if (limits_.allows != nullptr && !limits_.allows({graph_, graph_.nodes.back()})) throw Rejected();
  const auto tensors = evaluate({graph_, graph_.nodes.back()}, values);
  if (!tensors || is_degenerate(tensors->front())) throw Rejected();
  data_[results->front()] = tensors->front();
  // Some values from inside a pattern get a second user, which a fusion must respect.
  if (chance(15)) pool_.push_back(results->front());
  return results->front();
}

ValueId RandomBuilder::pick() {
  if (!pool_.empty() && chance(95)) {
    const ValueId value = chance(75) ? pool_.back() : pool_[between(0, std::ssize(pool_) - 1)];
    if (type(value).element_count() > 4 || chance(30)) return value;
  }
  Shape shape = {one_of({1, 1, 2}), between(1, 9), between(1, 9),
                 one_of({1, 3, 4, 5, 8, 12, 16, 17, 32})};
  if (chance(40)) {
    shape.resize(between(0, kMaxRank));
    for (int64_t& size : shape) size = between(1, shape.size() > 3 ? 4 : 13);
  }
  using DType::Bool, DType::Int8, DType::Int16, DType::Int32;
  pool_.push_back(source({one_of({Int8, Int8, Int8, Int8, Int16, Int32, Bool}), shape}, 100));
  return pool_.back();
}

bool RandomBuilder::attempt(Step step) {
  const size_t nodes = graph_.nodes.size();
  const size_t inputs = graph_.inputs.size();
  const size_t pool = pool_.size();
  try {
    const ValueId result = step(*this, pick());
    pool_.push_back(result);
    return true;
  } catch (const Rejected&) {
    graph_.nodes.resize(nodes);
    graph_.inputs.resize(inputs);
    pool_.resize(pool);
    return false;
  }
}

RandomGraph RandomBuilder::finish() && {
  const std::vector<int> uses = use_counts(graph_);
  for (const Node& node : graph_.nodes) {
    const ValueId result = node.results[0];
    if (&node == &graph_.nodes.back() || chance(uses[result.index] == 0 ? 90 : 4)) {
      graph_.outputs.push_back({fmt::format("output_{}", graph_.outputs.size()), result});
    }
  }
  RandomGraph made;
  for (const Port& input : graph_.inputs) made.inputs.push_back(data_.at(input.value));
  made.graph = std::move(graph_);
  return made;
}

}  // namespace tosac
