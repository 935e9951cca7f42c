#include "converter/mlir/printer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/sizes.h"
#include "converter/mlir/constants.h"
#include "converter/mlir/dialect.h"
#include "tosa/flatbuffer/schema.h"

namespace tosac {
namespace {

using namespace mlir;
using Texts = std::vector<std::string>;

constexpr int64_t kMaxListedElements = 64;

std::string comma_separated(const Texts& texts) {
  return fmt::format("{}", fmt::join(texts, ", "));
}

// A float is in decimal if that reads back as the same bits, and is otherwise those bits.
std::string element_text(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.type.dtype;
  const int64_t value = tensor.integer(index);
  if (dtype == DType::Bool) return value != 0 ? "true" : "false";
  if (!is_float(dtype)) return std::to_string(value);
  const int64_t bits = value & ((int64_t{1} << info(dtype).bits) - 1);
  const auto real = static_cast<float>(tensor.real(index));
  std::string decimal = fmt::format("{}", real);
  if (!decimal.contains('.')) decimal.insert(std::min(decimal.find('e'), decimal.size()), ".0");
  if (std::isfinite(real) && parse_element(decimal, element_for(dtype)) == bits) return decimal;
  return fmt::format("0x{:0{}X}", bits, 2 * size_bytes(dtype));
}

void append_list(std::string& text, const Tensor& tensor, size_t axis, int64_t& next) {
  if (axis == tensor.type.shape.size()) {
    text += element_text(tensor, next++);
    return;
  }
  for (int64_t i = 0; i < tensor.type.shape[axis]; ++i) {
    text += i == 0 ? "[" : ", ";
    append_list(text, tensor, axis + 1, next);
  }
  text += ']';
}

void append_hex(std::string& text, const Tensor& tensor) {
  constexpr char kDigits[] = "0123456789ABCDEF";
  const SharedBytes bytes =
      tensor.type.dtype == DType::Int48 ? flatbuffer::pack(tensor) : tensor.data;
  const int mask = tensor.type.dtype == DType::Int4 ? 0x0F : 0xFF;
  text += "\"0x";
  size_t at = text.size();
  text.resize(at + 2 * bytes.size());
  for (const uint8_t byte : bytes.view()) {
    text[at++] = kDigits[(byte & mask) >> 4];
    text[at++] = kDigits[byte & 15];
  }
  text += '"';
}

std::string attribute_text(const NodeView& node, const Operand& operand) {
  const Tensor value = node.constant(operand.arg);
  if (operand.kind == Kind::Bool) return element_text(value, 0);
  if (operand.kind == Kind::String) return string_literal(node.text(operand.arg));
  if (operand.kind == Kind::Int || operand.kind == Kind::Element) {
    return fmt::format("{} : {}", element_text(value, 0), element_for(value.type.dtype).name);
  }
  if (operand.kind == Kind::Ints) {
    return fmt::format("array<{}: {}>", operand.arg == Arg::Perms ? "i32" : "i64",
                       fmt::join(value.integers(), ", "));
  }
  if (operand.kind == Kind::AccType) {
    return std::string(element_for(dtype_of(node.choice<AccType>(operand.arg))).name);
  }
  const std::string_view word = flatbuffer::enumerator_names(operand.kind)[value.integer(0) - 1];
  return fmt::format("#tosa.{}<{}>", enum_name(operand.kind),
                     word == "NEAREST" ? "NEAREST_NEIGHBOR" : word);
}

std::string place_text(std::string_view name, std::string_view origin) {
  if (origin.empty()) return name.empty() ? "unknown" : string_literal(name);
  return fmt::format("{}({})", string_literal(name), string_literal(origin));
}

std::string location_text(const Graph& graph, const Node& node) {
  Texts places;
  for (const ValueId result : node.results) {
    places.push_back(place_text(graph.value(result).name, places.empty() ? node.origin : ""));
  }
  if (places.size() > 1) return fmt::format("loc(fused[{}])", comma_separated(places));
  return fmt::format("loc({})", places.empty() ? place_text("", node.origin) : places[0]);
}

std::string value_type(const TensorType& type) {
  return type.dtype == DType::Shape ? fmt::format("!tosa.shape<{}>", type.shape[0])
                                    : type_text(type);
}

std::vector<ValueId> values_of(const std::vector<Port>& ports) {
  std::vector<ValueId> values(ports.size());
  std::ranges::transform(ports, values.begin(), &Port::value);
  return values;
}

// The names of a graph's values in the text.
struct Scope {
  const Graph& graph;
  Texts names = Texts(graph.value_count());

  [[nodiscard]] std::string uses(std::span<const ValueId> values) const {
    Texts texts(values.size());
    std::ranges::transform(values, texts.begin(), [&](ValueId id) { return names[id.index]; });
    return comma_separated(texts);
  }
  [[nodiscard]] std::string types(std::span<const ValueId> values) const {
    Texts texts(values.size());
    std::ranges::transform(values, texts.begin(),
                           [&](ValueId id) { return value_type(graph.type(id)); });
    return comma_separated(texts);
  }
};

// tf.entry_function is what Arm's converter reads, but it separates names with commas.
bool fits_entry_function(const std::vector<Port>& ports) {
  return std::ranges::none_of(
      ports, [](const Port& port) { return port.name.empty() || port.name.contains(','); });
}

std::string entry_names(const std::vector<Port>& ports) {
  Texts names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return string_literal(fits_entry_function(ports) ? fmt::format("{}", fmt::join(names, ",")) : "");
}

class Printer {
 public:
  std::string run(const Graph& graph) && {
    text_ = "module {\n";
    for (const Variable& variable : graph.variables) {
      text_ += fmt::format("  tosa.variable @{} ", string_literal(variable.name));
      text_ += variable.initial ? "= " : ": " + type_text(variable.type);
      if (variable.initial) append_dense(*variable.initial);
      text_ += '\n';
    }
    Scope scope{graph};
    text_ += fmt::format("  func.func @main({})", ports_text(scope, graph.inputs, true));
    if (!graph.outputs.empty()) {
      text_ += fmt::format(" -> ({})", ports_text(scope, graph.outputs, false));
    }
    text_ += fmt::format(" attributes {{tf.entry_function = {{inputs = {}, outputs = {}}}}} {{\n",
                         entry_names(graph.inputs), entry_names(graph.outputs));
    append_block(scope, "    ", "return");
    text_ += "  }\n}\n";
    return std::move(text_);
  }

 private:
  const std::string& define(Scope& scope, ValueId value) {
    return scope.names[value.index] = fmt::format("%{}", next_number_++);
  }

  std::string ports_text(Scope& scope, const std::vector<Port>& ports, bool are_arguments,
                         bool named = true) {
    named = named && !fits_entry_function(ports);
    Texts texts;
    for (const Port& port : ports) {
      std::string& text = texts.emplace_back(are_arguments ? define(scope, port.value) + ": " : "");
      text += type_text(scope.graph.type(port.value));
      if (named) text += fmt::format(" {{ml_program.identifier = {}}}", string_literal(port.name));
    }
    return comma_separated(texts);
  }

  void append_dense(const Tensor& tensor) {
    const int64_t count = tensor.type.element_count();
    text_ += "dense<";
    if (count > 0 && tensor.is_splat() && tensor.data.size() <= splat_bytes_left_) {
      splat_bytes_left_ -= tensor.data.size();
      text_ += element_text(tensor, 0);
    } else if (count > kMaxListedElements && tensor.type.dtype != DType::Bool) {
      // Releases of MLIR disagree on the bytes of bools.
      append_hex(text_, tensor);
    } else if (count > 0) {
      int64_t next = 0;
      append_list(text_, tensor, 0, next);
    }
    text_ += "> : " + type_text(tensor.type);
  }

  void append_constants(Scope& scope, std::span<const ValueId> values, const std::string& indent) {
    for (const ValueId id : values) {
      if (!scope.graph.is_constant(id) || !scope.names[id.index].empty()) continue;
      const Value& value = scope.graph.value(id);
      text_ += fmt::format("{}{} = \"{}\"() <{{values = ", indent, define(scope, id),
                           op_name(value.type.dtype == DType::Shape ? Op::ConstShape : Op::Const));
      append_dense(scope.graph.constant(id));
      text_ += fmt::format("}}> : () -> {} loc({})\n", value_type(value.type),
                           place_text(value.name, ""));
    }
  }

  void append_regions(const Node& node, const std::string& indent) {
    for (const Graph& region : node.regions) {
      Scope scope{region};
      text_ += &region == &node.regions.front() ? " ({\n" : ", {\n";
      if (!region.inputs.empty()) {
        text_ +=
            fmt::format("{}^bb0({}):\n", indent, ports_text(scope, region.inputs, true, false));
      }
      append_block(scope, indent + "  ", "tosa.yield");
      text_ += indent + (&region == &node.regions.back() ? "})" : "}");
    }
  }

  void append_node(Scope& scope, const Node& node, const std::string& indent) {
    const NodeView view(scope.graph, node);
    const OpInfo& row = info(node.op);
    for (const ValueId result : node.results) define(scope, result);
    text_ +=
        fmt::format("{}{}{}\"{}\"({})", indent, scope.uses(node.results),
                    node.results.empty() ? "" : " = ", op_name(node.op), scope.uses(view.inputs()));
    Texts attributes;
    for (const Operand& operand : row.operands.first(row.attribute_count())) {
      attributes.push_back(fmt::format("{} = {}", operand.arg, attribute_text(view, operand)));
    }
    if (!attributes.empty()) text_ += fmt::format(" <{{{}}}>", comma_separated(attributes));
    append_regions(node, indent);
    const std::string results = scope.types(node.results);
    text_ += fmt::format(" : ({}) -> {} {}\n", scope.types(view.inputs()),
                         node.results.size() == 1 ? results : "(" + results + ")",
                         location_text(scope.graph, node));
  }

  void append_block(Scope& scope, const std::string& indent, std::string_view terminator) {
    const std::vector<ValueId> outputs = values_of(scope.graph.outputs);
    for (const Node& node : scope.graph.nodes) {
      append_constants(scope, NodeView(scope.graph, node).inputs(), indent);
    }
    append_constants(scope, outputs, indent);
    for (const Node& node : scope.graph.nodes) append_node(scope, node, indent);
    text_ += fmt::format("{}{}", indent, terminator);
    if (!outputs.empty())
      text_ += fmt::format(" {} : {}", scope.uses(outputs), scope.types(outputs));
    text_ += '\n';
  }

  std::string text_;
  size_t next_number_ = 0;
  size_t splat_bytes_left_ = expansion_budget(0) / 2;  // So that the reader can afford them.
};

}  // namespace

std::string print_mlir(const Graph& graph) { return Printer().run(graph); }

}  // namespace tosac
