#pragma once

#include <exception>
#include <initializer_list>
#include <map>
#include <random>
#include <vector>

#include "tosa/testing/random_graph.h"

namespace tosac {

// Grows a graph and runs each node as it is added, so that later choices can suit the data.
class RandomBuilder {
 public:
  using Step = ValueId (*)(RandomBuilder&, ValueId);
  struct Limits {
    int64_t max_elements = 6000;
    bool (*allows)(const NodeView&) = nullptr;  // Any node, if null.
  };

  RandomBuilder(uint64_t seed, Limits limits) : bits_(seed), limits_(limits) {}

  // Runs `step` on a recent value. If a node that it adds is invalid, undefined, large or all but
  // constant, the whole step is undone and this returns false.
  bool attempt(Step step);
  // Ends the current step as a failure.
  [[noreturn]] static void reject() { throw Rejected(); }
  RandomGraph finish() &&;

  int64_t between(int64_t low, int64_t high);
  bool chance(int percent) { return between(0, 99) < percent; }
  template <typename T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  std::vector<int64_t> permutation(int64_t size);

  [[nodiscard]] TensorType type(ValueId value) const { return graph_.type(value); }
  [[nodiscard]] int64_t largest_magnitude(ValueId value) const;

  ValueId constant(Tensor tensor);
  ValueId scalar(DType dtype, int64_t value);
  // Random for int8, and 0 for the other types.
  ValueId zero_point(DType dtype);
  // Random data, as a new input `input_percent` times in 100, and otherwise as a constant.
  ValueId source(const TensorType& type, int64_t low, int64_t high, int input_percent);
  ValueId source(const TensorType& type, int input_percent);
  // A value to combine with `value`: an earlier one of its type, or new data that broadcasts.
  ValueId partner(ValueId value);

  ValueId add(Op op, const std::vector<Tensor>& attributes, const std::vector<ValueId>& inputs,
              DType result);

 private:
  struct Rejected : std::exception {};

  ValueId pick();

  std::mt19937_64 bits_;
  Limits limits_;
  Graph graph_;
  std::map<ValueId, Tensor> data_;
  std::vector<ValueId> pool_;  // What later steps may use.
};

}  // namespace tosac
