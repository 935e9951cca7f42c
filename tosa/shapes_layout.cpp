// Shape functions of the operators that move data or drop an axis.

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "tosa/inference.h"
#include "tosa/shape_functions.h"

namespace tosac {
namespace {

bool check_axis(Inference& node) {
  const int64_t axis = node.integer(Arg::Axis);
  return node.require(axis >= 0 && axis < node.input_type().rank(),
                      "axis {} is not an axis of the input {}", axis, node.input_type());
}

// Also bounds the values, so that sums and products of two cannot overflow.
bool check_per_axis(Inference& node, Arg arg, int64_t per_axis, int64_t minimum) {
  const int64_t length = per_axis * node.input_type().rank();
  return node.require(node.shape(arg)[0] == length, "{} has {} values, but input {} needs {}", arg,
                      node.shape(arg)[0], node.input_type(), length) &&
         node.require_at_least(arg, minimum) && node.limit_each(arg, kMaxTensorBytes);
}

}  // namespace

void infer_argmax(Inference& node) {
  if (!check_axis(node)) return;
  Shape shape = node.input_type().shape;
  shape.erase(shape.begin() + node.integer(Arg::Axis));
  node.add_result(shape);
}

void infer_reduce(Inference& node) {
  if (!check_axis(node)) return;
  Shape shape = node.input_type().shape;
  shape[node.integer(Arg::Axis)] = 1;
  node.add_result(shape);
}

void infer_concat(Inference& node) {
  if (!node.require(!node.list().empty(), "there must be at least one input")) return;
  if (!check_axis(node)) return;
  const int64_t axis = node.integer(Arg::Axis);
  Shape shape = node.input_type().shape;
  shape[axis] = kUnknown;
  int64_t total = 0;
  for (const ValueId input : node.list()) {
    const Shape& part = node.graph().type(input).shape;
    if (!node.require(compatible(part, shape), "inputs {} and {} may differ only along axis {}",
                      to_string(node.input_type().shape), to_string(part), axis)) {
      return;
    }
    std::ranges::transform(shape, part, shape.begin(), known_size);
    shape[axis] = kUnknown;
    total = total == kUnknown || part[axis] == kUnknown ? kUnknown : total + part[axis];
  }
  shape[axis] = total;
  node.add_result(shape);
}

void infer_pad(Inference& node) {
  if (!check_per_axis(node, Arg::Padding, 2, 0)) return;
  const std::vector<int64_t> padding = node.integers(Arg::Padding);
  Shape shape = node.input_type().shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kUnknown) shape[axis] += padding[2 * axis] + padding[2 * axis + 1];
  }
  node.add_result(shape);
}

// MLIR front ends write -1 for the one dimension that takes what is left.
void infer_reshape(Inference& node) {
  Shape shape = node.integers(Arg::Shape);
  const TensorType& input = node.input_type();
  if (!node.require(std::ranges::count_if(shape, [](int64_t size) { return size < 1; }) ==
                        (is_static(shape) ? 0 : 1),
                    "shape is {}, but its values must be positive, with at most one -1", shape)) {
    return;
  }
  if (is_static(input.shape)) {
    if (const auto rest = std::ranges::find(shape, kUnknown); rest != shape.end()) {
      *rest = 1;
      *rest = std::max<int64_t>(input.element_count() / element_count(shape), 1);
    }
    node.require(element_count(shape) == input.element_count(),
                 "input {} has {} elements, which do not fill shape {}", input,
                 input.element_count(), node.integers(Arg::Shape));
  }
  node.add_result(shape);
}

void infer_reverse(Inference& node) {
  check_axis(node);
  node.add_result(node.input_type().shape);
}

// MLIR front ends write a size of -1 for the rest of an axis.
void infer_slice(Inference& node) {
  const bool has_start = check_per_axis(node, Arg::Start, 1, 0);
  // A size of -1 means "to the end", which only a model with unknown dimensions may say.
  const bool is_fixed = node.result_type().rank() > 0 && is_static(node.result_type().shape) &&
                        is_static(node.input_type().shape);
  if (!check_per_axis(node, Arg::Size, 1, is_fixed ? 0 : kUnknown) || !has_start) return;
  const std::vector<int64_t> start = node.integers(Arg::Start);
  const Shape& input = node.input_type().shape;
  Shape size = node.integers(Arg::Size);
  for (size_t axis = 0; axis < size.size(); ++axis) {
    if (!node.require(size[axis] != 0, "size is {}, but no size may be 0", size)) return;
    if (input[axis] == kUnknown) continue;
    if (size[axis] == kUnknown) size[axis] = std::max<int64_t>(input[axis] - start[axis], 1);
    node.require(start[axis] + size[axis] <= input[axis],
                 "start {} plus size {} passes the end of axis {} of the input {}", start[axis],
                 size[axis], axis, to_string(input));
  }
  node.add_result(size);
}

void infer_tile(Inference& node) {
  if (!check_per_axis(node, Arg::Multiples, 1, 1)) return;
  const std::vector<int64_t> multiples = node.integers(Arg::Multiples);
  Shape shape = node.input_type().shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kUnknown) shape[axis] *= multiples[axis];
  }
  node.add_result(shape);
}

void infer_transpose(Inference& node) {
  const std::vector<int64_t> perms = node.integers(Arg::Perms);
  const Shape& input = node.input_type().shape;
  if (!node.require(
          std::ranges::is_permutation(perms, std::views::iota(0, node.input_type().rank())),
          "perms is {}, but must list each axis of the input {} once", perms, to_string(input))) {
    return;
  }
  Shape shape;
  for (const int64_t axis : perms) shape.push_back(input[axis]);
  node.add_result(shape);
}

void infer_gather(Inference& node) {
  const Shape& values = node.shape(Arg::Values);
  const Shape& indices = node.shape(Arg::Indices);
  node.require(same_size(values[0], indices[0]), "values {} and indices {} differ in batch size",
               to_string(values), to_string(indices));
  node.add_result({known_size(values[0], indices[0]), indices[1], values[2]});
}

void infer_scatter(Inference& node) {
  const Shape& values = node.shape(Arg::ValuesIn);
  const Shape& indices = node.shape(Arg::Indices);
  const Shape& input = node.shape(Arg::Input);
  node.require(same_size(values[0], indices[0]) &&
                   compatible(input, {known_size(values[0], indices[0]), indices[1], values[2]}),
               "values_in {}, indices {} and input {} must be [N,K,C], [N,W] and [N,W,C]",
               to_string(values), to_string(indices), to_string(input));
  node.add_result(values);
}

}  // namespace tosac
