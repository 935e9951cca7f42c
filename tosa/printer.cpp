#include "tosa/printer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace tosac {
namespace {

uint32_t fnv1a(Bytes bytes) {
  uint32_t hash = 2166136261U;
  for (const uint8_t byte : bytes) hash = (hash ^ byte) * 16777619U;
  return hash;
}

class Printer {
 public:
  Printer(const Graph& graph, int64_t max_elements, size_t indent)
      : graph_(graph),
        max_elements_(max_elements),
        indent_(indent),
        numbers_(graph.value_count()) {}

  std::string run() && {
    std::vector<std::string> inputs;
    inputs.reserve(graph_.inputs.size());
    for (const Port& input : graph_.inputs) inputs.push_back(define(input.value));
    std::string text = fmt::format("graph({}) {{\n", fmt::join(inputs, ", "));
    const auto add_line = [&](const std::string& line) {
      text += std::string(indent_ + 2, ' ') + line + "\n";
    };
    for (const Variable& variable : graph_.variables) {
      add_line(fmt::format("variable {} {}", quote(variable.name),
                           variable.initial ? constant_text(*variable.initial, max_elements_)
                                            : format_as(variable.type)));
    }
    for (const Node& node : graph_.nodes) add_line(node_text({graph_, node}));
    std::vector<std::string> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const Port& output : graph_.outputs) outputs.push_back(use(output.value));
    add_line(fmt::format("return {}", fmt::join(outputs, ", ")));
    return text + std::string(indent_, ' ') + "}";
  }

 private:
  std::string define(ValueId value) {
    numbers_[value.index] = next_number_++;
    return fmt::format("{}: {}", use(value), graph_.type(value));
  }

  [[nodiscard]] std::string use(ValueId value) const {
    if (graph_.is_constant(value)) return constant_text(graph_.constant(value), max_elements_);
    return fmt::format("%{}", numbers_[value.index]);
  }

  std::string node_text(const NodeView& node) {
    std::vector<std::string> results;
    for (const ValueId result : node.node().results) results.push_back(define(result));
    std::vector<std::string> inputs;
    for (const ValueId input : node.inputs()) inputs.push_back(use(input));
    std::string name(format_as(node.op()));
    std::ranges::transform(name, name.begin(), [](char c) { return std::tolower(c); });

    std::string text = fmt::format("{}{}{}({})", fmt::join(results, ", "),
                                   results.empty() ? "" : " = ", name, fmt::join(inputs, ", "));
    for (const Operand& operand : info(node.op()).operands) {
      if (!is_attribute(operand.kind)) break;
      text += fmt::format(" {}={}", operand.arg, attribute_text(node, operand));
    }
    for (const Graph& region : node.node().regions) {
      text += " " + Printer(region, max_elements_, indent_ + 2).run();
    }
    return text;
  }

  const Graph& graph_;
  int64_t max_elements_;
  size_t indent_;
  std::vector<int> numbers_;
  int next_number_ = 0;
};

}  // namespace

std::string element_text(const Tensor& tensor, int64_t index) {
  if (tensor.type.dtype == DType::Fp32)
    return fmt::format("{}", static_cast<float>(tensor.real(index)));
  if (is_float(tensor.type.dtype)) return fmt::format("{}", tensor.real(index));
  return fmt::format("{}", tensor.integer(index));
}

std::string constant_text(const Tensor& tensor, int64_t max_elements) {
  if (tensor.type.dtype == DType::Shape) {
    return fmt::format("[{}]", fmt::join(tensor.integers(), ","));
  }
  const int64_t count = tensor.type.element_count();
  const int64_t shown = tensor.is_splat() ? std::min<int64_t>(count, 1) : count;
  if (shown > max_elements) {
    return fmt::format("{}{{#{:08x}}}", tensor.type, fnv1a(tensor.data.view()));
  }
  std::vector<std::string> elements(shown);
  for (int64_t i = 0; i < shown; ++i) elements[i] = element_text(tensor, i);
  return fmt::format("{}{{{}}}", tensor.type, fmt::join(elements, ","));
}

std::string attribute_text(const NodeView& node, const Operand& operand) {
  const Tensor value = node.constant(operand.arg);
  if (operand.kind == Kind::String) return quote(node.text(operand.arg));
  if (operand.kind == Kind::Ints) return fmt::format("[{}]", fmt::join(value.integers(), ","));
  if (operand.kind == Kind::Bool) return node.flag(operand.arg) ? "true" : "false";
  const auto names = enumerators(operand.kind);
  return names.empty() ? element_text(value, 0) : std::string(names[value.integer(0) - 1]);
}

std::string print(const Graph& graph, int64_t max_elements) {
  return Printer(graph, max_elements, 0).run() + "\n";
}

}  // namespace tosac
