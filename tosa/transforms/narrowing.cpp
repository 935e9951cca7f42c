#include "tosa/transforms/narrowing.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "tosa/float_formats.h"
#include "tosa/verifier.h"

namespace tosac {
namespace {

constexpr size_t kMaxWarnings = 5;

DType narrowed(DType dtype) { return dtype == DType::Fp32 ? DType::Fp16 : dtype; }

// Whether the operator still has a signature when its fp32 tensors are fp16.
bool has_narrow_form(const NodeView& node, std::optional<DType> accumulator = {}) {
  return std::ranges::any_of(info(node.op()).signatures, [&](const Signature& signature) {
    for (size_t i = 0; i < node.node().operands.size(); ++i) {
      const auto wanted = signature.type_of(info(node.op()).operand_at(i).role);
      const DType given = node.graph().type(node.node().operands[i]).dtype;
      if (wanted && *wanted != narrowed(given)) return false;
    }
    return signature.out == narrowed(node.result_type().dtype) &&
           signature.acc == accumulator.value_or(signature.acc);
  });
}

struct NarrowedTensor {
  Tensor tensor;
  std::optional<double> overflowed;  // The first finite element that no longer is.
};

NarrowedTensor narrowed(const Tensor& wide) {
  if (wide.type.dtype != DType::Fp32) return {wide};
  std::optional<double> overflowed;
  std::vector<uint8_t> bytes;
  bytes.reserve(wide.data.size() / 2);
  for (size_t offset = 0; offset < wide.data.size(); offset += sizeof(float)) {
    const auto value = load<float>(wide.data.view(), offset);
    const uint32_t bits = encode_float(DType::Fp16, value);
    append<uint16_t>(bytes, bits);
    if (!overflowed && std::isfinite(value) && std::isinf(decode_float(DType::Fp16, bits))) {
      overflowed = value;
    }
  }
  return {{TensorType{DType::Fp16, wide.type.shape}, SharedBytes(std::move(bytes))}, overflowed};
}

// Copies a graph. A value gets a CAST when a user first needs it at its other width.
class Narrower {
 public:
  Narrower(const Graph& source, Narrowing mode, std::vector<std::string>& warnings)
      : source_(source), mode_(mode), warnings_(warnings), copies_(source.value_count()) {}

  Graph run(bool narrow_ports) && {
    for (const Port& input : source_.inputs) {
      result_.inputs.push_back({input.name, define(input.value, narrow_ports)});
    }
    for (Variable variable : source_.variables) {
      if (narrow_ports) variable.type.dtype = narrowed(variable.type.dtype);
      if (narrow_ports && variable.initial) {
        variable.initial = constant(*variable.initial, "variable " + quote(variable.name));
      }
      result_.variables.push_back(std::move(variable));
    }
    for (const Node& node : source_.nodes) add_node({source_, node});
    for (const Port& output : source_.outputs) {
      result_.outputs.push_back({output.name, use(output.value, narrow_ports)});
    }
    return std::move(result_);
  }

 private:
  struct Copies {
    ValueId wide;  // With the type that the source gives it.
    ValueId narrow;
  };

  ValueId& copy_of(ValueId value, bool narrow) {
    Copies& copies = copies_[value.index];
    return narrow && source_.type(value).dtype == DType::Fp32 ? copies.narrow : copies.wide;
  }

  [[nodiscard]] TensorType type_of(ValueId value, bool narrow) const {
    const auto& [dtype, shape] = source_.type(value);
    return {narrow ? narrowed(dtype) : dtype, shape};
  }

  ValueId define(ValueId value, bool narrow) {
    return copy_of(value, narrow) =
               result_.add_value(type_of(value, narrow), source_.value(value).name);
  }

  Tensor constant(const Tensor& wide, std::string_view what) {
    auto [tensor, overflowed] = narrowed(wide);
    if (overflowed && warnings_.size() < kMaxWarnings) {
      warnings_.push_back(
          fmt::format("{} holds {:g}, which is infinite in fp16", what, *overflowed));
    }
    return tensor;
  }

  ValueId use(ValueId value, bool narrow, const Node* user = nullptr) {
    ValueId& copy = copy_of(value, narrow);
    if (copy.valid()) return copy;
    if (source_.is_constant(value)) {
      const std::string& name = source_.value(value).name;
      Tensor tensor = source_.constant(value);
      if (narrow && tensor.type.dtype == DType::Fp32) {
        const std::string owner = user ? NodeView(source_, *user).describe() : "an output";
        tensor = constant(tensor, "a constant of " + owner);
      }
      return copy = result_.add_constant(std::move(tensor), name);
    }
    copy = result_.add_value(type_of(value, narrow));
    result_.nodes.push_back({.op = Op::Cast,
                             .operands = {copy_of(value, !narrow)},
                             .results = {copy},
                             .origin = user ? user->origin : std::string()});
    return copy;
  }

  [[nodiscard]] bool can_narrow(const NodeView& node) const {
    if (node.op() == Op::VariableRead || node.op() == Op::VariableWrite) {
      return mode_ != Narrowing::FullPreserveIo;
    }
    return !node.node().regions.empty() || has_narrow_form(node);
  }

  ValueId operand(const NodeView& node, size_t position, bool narrow) {
    const ValueId value = node.node().operands[position];
    const Kind kind = info(node.op()).operand_at(position).kind;
    if (narrow && kind == Kind::AccType && mode_ != Narrowing::Partial &&
        node.choice<AccType>(Arg::AccType) == AccType::Fp32 && has_narrow_form(node, DType::Fp16)) {
      return result_.add_constant(enum_attribute(AccType::Fp16));
    }
    // A bound that becomes infinite clamps the same values, so it needs no warning.
    if (narrow && kind == Kind::Element) {
      return result_.add_constant(narrowed(source_.constant(value)).tensor);
    }
    return use(value, narrow, &node.node());
  }

  void add_node(const NodeView& node) {
    const Node& source = node.node();
    if (source.op == Op::Cast && narrowed(node.input_type().dtype) == DType::Fp16 &&
        narrowed(node.result_type().dtype) == DType::Fp16) {
      copy_of(node.result(), true) = use(node.input(), true, &source);
      return;
    }
    const bool narrow = can_narrow(node);
    Node copy{.op = source.op, .origin = source.origin};
    for (size_t i = 0; i < source.operands.size(); ++i) {
      copy.operands.push_back(operand(node, i, narrow));
    }
    for (const ValueId result : source.results) copy.results.push_back(define(result, narrow));
    for (const Graph& region : source.regions) {
      copy.regions.push_back(Narrower(region, mode_, warnings_).run(true));
    }
    result_.nodes.push_back(std::move(copy));
  }

  const Graph& source_;
  Narrowing mode_;
  std::vector<std::string>& warnings_;
  std::vector<Copies> copies_;  // Per value of the source.
  Graph result_;
};

}  // namespace

Result<std::vector<std::string>> narrow_to_fp16(Graph& graph, Narrowing mode) {
  std::vector<std::string> warnings;
  if (mode == Narrowing::None) return warnings;
  graph = Narrower(graph, mode, warnings).run(mode != Narrowing::FullPreserveIo);
  TRY(within("after narrowing", verify(graph)));
  return warnings;
}

}  // namespace tosac
