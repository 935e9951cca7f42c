#include "tosa/testing/parser.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <random>
#include <stdexcept>
#include <variant>

#include "tosa/verifier.h"

namespace tosac {
namespace {

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  char peek() {
    while (!rest_.empty() && std::isspace(rest_.front()) != 0) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_.front();
  }

  bool accept(std::string_view token) {
    peek();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) error(fmt::format("expected {}", token));
  }

  std::string word() {
    peek();
    const auto end = std::ranges::find_if(rest_, [](char c) {
      return std::isalnum(c) == 0 && !std::string_view("_.+-").contains(c);
    });
    if (end == rest_.begin()) error("expected a word");
    return take(end - rest_.begin());
  }

  std::string quoted() {
    expect("'");
    std::string text = take(rest_.find('\''));
    expect("'");
    return text;
  }

  double number() { return std::strtod(word().c_str(), nullptr); }

  // Calls `item` for each comma-separated item up to `close`.
  template <typename Item>
  void list(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      accept(",");
    }
  }

  [[noreturn]] void error(std::string_view what) const {
    throw std::runtime_error(fmt::format("{} at: {}", what, rest_.substr(0, 60)));
  }

 private:
  std::string take(size_t length) {
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string_view rest_;
};

std::vector<int64_t> parse_integers(Scanner& in) {
  std::vector<int64_t> values;
  in.expect("[");
  in.list("]", [&] { values.push_back(in.accept("?") ? kUnknown : std::stoll(in.word())); });
  return values;
}

DType parse_dtype(Scanner& in) {
  const auto* found = std::ranges::find(kDTypes, in.word(), &DTypeInfo::name);
  if (found == std::end(kDTypes)) in.error("unknown type");
  return static_cast<DType>(found - kDTypes);
}

TensorType parse_type(Scanner& in) { return {parse_dtype(in), parse_integers(in)}; }

Tensor parse_contents(Scanner& in, const TensorType& type) {
  std::vector<double> values;
  in.expect("{");
  const bool random = in.accept("random");
  in.list("}", [&] { values.push_back(in.number()); });
  const bool real = is_float(type.dtype);
  if (random) {
    std::mt19937_64 bits(static_cast<uint64_t>(values.at(0)));
    const double low = values.size() > 1 ? values[1] : real ? -1 : min_value(type.dtype);
    const double high = values.size() > 2 ? values[2] : real ? 1 : max_value(type.dtype);
    values.resize(type.element_count());
    for (double& value : values) {
      const double unit = static_cast<double>(bits() >> 11) * 0x1p-53;
      value = real ? low + unit * (high - low) : low + std::floor(unit * (high - low + 1));
    }
  }
  if (values.size() == 1) values.resize(type.element_count(), values[0]);
  if (std::ssize(values) != type.element_count()) in.error("wrong number of elements");
  return real_tensor(type, values);
}

bool starts_type(Scanner in) {
  if (std::isalpha(in.peek()) == 0) return false;
  return std::ranges::contains(kDTypes, in.word(), &DTypeInfo::name);
}

class Parser {
 public:
  Parser(Scanner& in, const std::vector<Variable>* variables)
      : in_(in), variables_(variables != nullptr ? variables : &graph_.variables) {}

  Graph run() && {
    in_.expect("graph(");
    in_.list(")", [&] {
      const std::string name = value_name();
      in_.expect(":");
      names_[name] = graph_.add_input(parse_type(in_), name);
    });
    in_.expect("{");
    while (!in_.accept("return")) statement();
    in_.list("}", [&] {
      graph_.outputs.push_back({fmt::format("output_{}", graph_.outputs.size()), value()});
    });
    return std::move(graph_);
  }

 private:
  struct Declared {
    std::string name;
    std::optional<DType> dtype;
    std::optional<Shape> shape;
  };
  using Input = std::variant<ValueId, double>;

  std::string value_name() {
    in_.expect("%");
    return in_.word();
  }

  ValueId value() {
    if (in_.peek() == '[') return graph_.add_constant(shape_tensor(parse_integers(in_)));
    if (in_.peek() != '%') return graph_.add_constant(parse_contents(in_, parse_type(in_)));
    const auto found = names_.find(value_name());
    if (found == names_.end()) in_.error("unknown value");
    return found->second;
  }

  void statement() {
    if (in_.accept("variable ")) {
      Variable variable{in_.quoted(), parse_type(in_)};
      if (in_.peek() == '{') variable.initial = parse_contents(in_, variable.type);
      graph_.variables.push_back(std::move(variable));
      return;
    }
    std::vector<Declared> results;
    if (in_.peek() == '%') {
      in_.list("=", [&] {
        Declared& result = results.emplace_back(value_name());
        if (in_.accept(":")) result.dtype = parse_dtype(in_);
        if (in_.peek() == '[') result.shape = parse_integers(in_);
      });
    }
    if (starts_type(in_)) {
      names_[results.at(0).name] = value();
    } else {
      operation(results);
    }
  }

  const OpInfo& op_name() {
    std::string name = in_.word();
    std::ranges::transform(name, name.begin(), [](char c) { return std::toupper(c); });
    const auto found = std::ranges::find(all_ops(), name, &OpInfo::name);
    if (found == all_ops().end()) in_.error("unknown operator");
    return *found;
  }

  // The first signature that fits what is written, or a guess that the verifier will refuse.
  [[nodiscard]] Signature choose_signature(const OpInfo& row, const std::vector<Input>& inputs,
                                           std::optional<DType> out) const {
    for (const Signature& signature : row.signatures) {
      bool fits = out.value_or(signature.out) == signature.out;
      for (size_t i = 0; i < inputs.size(); ++i) {
        const size_t position = i + row.attribute_count();
        const auto* given = std::get_if<ValueId>(&inputs[i]);
        if (given == nullptr || (position >= row.operands.size() && !row.has_list())) continue;
        const DType dtype = graph_.type(*given).dtype;
        fits &= signature.type_of(row.operand_at(position).role).value_or(dtype) == dtype;
      }
      if (fits) return signature;
    }
    const DType in = inputs.empty() ? DType::Int8 : graph_.type(std::get<0>(inputs[0])).dtype;
    return {in, out.value_or(in)};
  }

  Tensor attribute(const Operand& operand, const Signature& signature) {
    if (operand.kind == Kind::Ints) return ints_attribute(parse_integers(in_));
    if (operand.kind == Kind::String) return string_attribute(in_.quoted());
    if (operand.kind == Kind::Bool) return bool_attribute(in_.word() == "true");
    if (operand.kind == Kind::Element) return real_tensor({signature.in}, {in_.number()});
    const auto names = enumerators(operand.kind);
    if (names.empty()) return int_attribute(std::stoll(in_.word()));
    return int_attribute(std::ranges::find(names, in_.word()) - names.begin() + 1);
  }

  static Tensor default_attribute(const Operand& operand, const Signature& signature) {
    const bool is_step = operand.arg == Arg::Stride || operand.arg == Arg::Dilation;
    if (operand.kind == Kind::Ints) return ints_attribute(Shape(operand.length, is_step ? 1 : 0));
    if (operand.kind == Kind::String) return string_attribute("");
    if (operand.kind == Kind::Bool) return bool_attribute(false);
    if (operand.kind == Kind::Element) return zero_tensor({signature.in});
    const auto names = enumerators(operand.kind);
    if (operand.kind != Kind::AccType) return int_attribute(names.empty() ? 0 : 1);
    return int_attribute(std::ranges::find(names, format_as(signature.acc)) - names.begin() + 1);
  }

  std::vector<ValueId> attributes(const OpInfo& row, const Signature& signature) {
    const auto operands = row.operands.first(row.attribute_count());
    std::vector<Tensor> tensors;
    for (const Operand& operand : operands)
      tensors.push_back(default_attribute(operand, signature));
    for (size_t i = 0; i < operands.size();) {
      if (in_.accept(fmt::format("{}=", operands[i].arg))) {
        tensors[i] = attribute(operands[i], signature);
        i = 0;
      } else {
        ++i;
      }
    }
    std::vector<ValueId> ids(tensors.size());
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = graph_.add_constant(tensors[i]);
    return ids;
  }

  void operation(const std::vector<Declared>& results) {
    const OpInfo& row = op_name();
    std::vector<Input> inputs;
    in_.expect("(");
    in_.list(")", [&] {
      const bool is_value = in_.peek() == '%' || in_.peek() == '[' || starts_type(in_);
      inputs.push_back(is_value ? Input(value()) : Input(in_.number()));
    });
    const Signature signature =
        choose_signature(row, inputs, results.empty() ? std::nullopt : results[0].dtype);
    Node node{.op = row.op, .operands = attributes(row, signature)};
    for (const Input& input : inputs) node.operands.push_back(resolve(node, signature, input));
    while (std::ssize(node.regions) < row.region_count) {
      node.regions.push_back(Parser(in_, variables_).run());
    }
    for (const Declared& result : results) {
      node.results.push_back(graph_.add_value({result.dtype.value_or(signature.out)}, result.name));
      names_[result.name] = node.results.back();
    }
    const std::vector<Shape> inferred = infer_shapes(graph_, node, *variables_);
    for (size_t i = 0; i < results.size(); ++i) {
      graph_.set_shape(node.results[i],
                       results[i].shape.value_or(i < inferred.size() ? inferred[i] : Shape{}));
    }
    graph_.nodes.push_back(std::move(node));
  }

  ValueId resolve(const Node& node, const Signature& signature, const Input& input) {
    if (const auto* given = std::get_if<ValueId>(&input)) return *given;
    const Operand& operand = info(node.op).operand_at(node.operands.size());
    DType dtype = signature.type_of(operand.role).value_or(DType::Int32);
    if (operand.arg == Arg::Multiplier && !NodeView(graph_, node).flag(Arg::Scale32)) {
      dtype = DType::Int16;
    }
    return graph_.add_constant(real_tensor({dtype, {1}}, {std::get<double>(input)}));
  }

  Scanner& in_;
  Graph graph_;
  const std::vector<Variable>* variables_;
  std::map<std::string, ValueId> names_;
};

}  // namespace

Graph parse_unverified(std::string_view text) {
  Scanner in(text);
  return Parser(in, nullptr).run();
}

Graph parse(std::string_view text) {
  Graph graph = parse_unverified(text);
  if (const Result<> valid = verify(graph); !valid) throw std::runtime_error(valid.error().text());
  return graph;
}

Tensor parse_tensor(std::string_view text) {
  Scanner in(text);
  return parse_contents(in, parse_type(in));
}

}  // namespace tosac
