#include "tosa/reference/operation.h"

#include <utility>

namespace tosac::reference {

Output::Output(TensorType type, bool keep_unrounded)
    : type_(std::move(type)),
      count_(type_.element_count()),
      min_(min_value(type_.dtype)),
      max_(max_value(type_.dtype)),
      keep_unrounded_(keep_unrounded),
      bytes_(type_.size_bytes()) {}

void Output::set_real(int64_t index, double value) {
  if (!is_float(dtype())) return set_integer(index, static_cast<int64_t>(value));
  set_integer(index, encode_float(dtype(), value));
  if (!keep_unrounded_) return;
  unrounded_.resize(count_);
  unrounded_[index] = value;
}

void Output::copy(int64_t index, const Tensor& source, int64_t source_index, int64_t count) {
  const int64_t size = size_bytes(dtype());
  std::memcpy(bytes_.data() + index * size, source.data.data() + source_index * size, count * size);
}

Tensor Output::take_tensor() { return {type_, SharedBytes(std::move(bytes_))}; }

std::vector<double> Output::take_unrounded() {
  return unrounded_.empty() ? take_tensor().reals() : std::move(unrounded_);
}

Operation::Operation(const NodeView& node, std::span<const Tensor> values, bool keep_unrounded)
    : NodeView(node), values_(values) {
  for (const ValueId result : node.node().results) {
    outputs_.emplace_back(graph().type(result), keep_unrounded);
  }
}

const Tensor& Operation::value(Arg arg) const {
  const OpInfo& row = info(op());
  return values_[*row.position(arg) - row.attribute_count()];
}

Failure Operation::make_undefined(int64_t element, fmt::string_view rule,
                                  fmt::format_args args) const {
  return fail(Code::Undefined, "the result is undefined at {}: {}",
              to_string(coordinates(result_type().shape, element)), fmt::vformat(rule, args));
}

}  // namespace tosac::reference
