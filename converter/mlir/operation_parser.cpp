#include "converter/mlir/operation_parser.h"

#include <charconv>

#include "base/limits.h"
#include "base/text.h"
#include "converter/mlir/attribute_parser.h"
#include "converter/mlir/dialect.h"

namespace tosac::mlir {
namespace {

Attribute named(std::string_view name, Attribute attribute) {
  attribute.name = name;
  return attribute;
}

class OperationParser {
 public:
  explicit OperationParser(Module& module)
      : module_(module), lexer_(module.source, module.source.text()) {}

  Result<> run() {
    while (!lexer_.at(Token::End)) {
      if (lexer_.at(Token::Hash)) {
        attribute_alias();
      } else if (lexer_.at(Token::Bang)) {
        parser_.type_alias();
      } else if (lexer_.at("{-#")) {
        resources("{-#", "#-}");
      } else {
        module_.operations.push_back(operation());
      }
    }
    return lexer_.status();
  }

 private:
  void attribute_alias() {
    const std::string_view name = lexer_.next();
    lexer_.expect("=");
    std::optional<Attribute> location = parser_.location();
    if (!location) return parser_.attribute_alias(name);
    if (!module_.locations.emplace(name, *std::move(location)).second) {
      lexer_.fail(name, malformed("{} is defined twice", quote(name)));
    }
  }

  // {-# dialect_resources: { builtin: { key: "0x..." } } #-}
  void resources(std::string_view open, std::string_view close, std::string_view group = {}) {
    const Lexer::Nesting nesting(lexer_);
    lexer_.list(open, close, [&] {
      const std::string_view key = lexer_.next();
      lexer_.expect(":");
      if (lexer_.at("{")) return resources("{", "}", key);
      const std::string_view value = lexer_.next();
      if (group == "builtin" && !module_.resources.emplace(unquote(key), value).second) {
        lexer_.fail(key, malformed("the resource {} is defined twice", quote(unquote(key))));
      }
    });
  }

  Operation operation() {
    const Lexer::Nesting nesting(lexer_);
    const size_t aliased_before = parser_.aliased_bytes();
    Operation op;
    if (lexer_.at(Token::Value)) result_names(op);
    const std::string_view start = op.text = lexer_.peek().text;
    if (lexer_.at(Token::String)) {
      op.name = lexer_.next().substr(1, start.size() - 2);
      generic_form(op);
    } else {
      op.name = lexer_.expect(Token::Word, "an operation");
      own_form(op);
    }
    op.location = parser_.location();
    op.text = lexer_.since(start);
    op.expanded_bytes = op.text.size() + parser_.aliased_bytes() - aliased_before;
    count_operator(op);
    return op;
  }

  // The syntax takes more memory than the graph, so the limit cannot wait for verify().
  void count_operator(const Operation& op) {
    constexpr std::string_view kNoNodes[] = {"tosa.const", "tosa.const_shape", "tosa.variable",
                                             "tosa.yield"};
    if (!op.name.starts_with("tosa.") || std::ranges::contains(kNoNodes, op.name)) return;
    const Result<> counted =
        check_limit(Limit::Operators, ++operator_count_, "the model has {} operators or more");
    if (!counted) lexer_.fail(op.text, Failure(counted.error()));
  }

  void result_names(Operation& op) {
    do {
      ResultName& result = op.results.emplace_back(value());
      if (!lexer_.accept(":")) continue;
      const std::string_view digits = lexer_.expect(Token::Number, "a count of results");
      uint16_t count = 0;
      std::from_chars(digits.data(), digits.data() + digits.size(), count);
      if (count == 0) lexer_.fail(digits, malformed("{} is not a count of results", quote(digits)));
      result.count = count;
    } while (lexer_.accept(","));
    lexer_.expect("=");
  }

  std::string_view value() { return lexer_.expect(Token::Value, "a value, such as %0"); }

  Attribute symbol(std::string_view name) {
    const std::string_view text = lexer_.expect(Token::Symbol, "a name, such as @main");
    return named(name, {.kind = Attribute::String, .text = text});
  }

  void operands(Operation& op) {
    if (!lexer_.at(Token::Value)) return;
    do op.operands.push_back(value());
    while (lexer_.accept(","));
  }

  void operands_in_parentheses(Operation& op) {
    lexer_.list("(", ")", [&] { op.operands.push_back(value()); });
  }

  void properties(Operation& op) {
    if (!lexer_.accept("<")) return;
    parser_.dictionary(op.attributes, true);
    lexer_.expect(">");
  }

  void attributes_and_signature(Operation& op) {
    parser_.dictionary(op.attributes);
    lexer_.expect(":");
    if (!lexer_.at("(")) lexer_.fail_expecting("the operands' types in parentheses");
    op.operand_types = parser_.types();
    lexer_.expect("->");
    op.result_types = parser_.types();
    if (op.operand_types.size() != op.operands.size()) {
      lexer_.fail(op.text, malformed("there are {} operands, but {} types for them",
                                     op.operands.size(), op.operand_types.size()));
    }
  }

  void keyword_attributes(Operation& op) {
    if (lexer_.accept("attributes")) parser_.dictionary(op.attributes);
  }

  // The spelling around a region may have declared its arguments already.
  void region(Operation& op, std::vector<Argument> arguments = {}) {
    Region region{std::move(arguments)};
    lexer_.expect("{");
    if (lexer_.at(Token::Label)) {
      lexer_.next();
      if (lexer_.at("(")) {
        region.arguments.clear();
        lexer_.list("(", ")", [&] { region.arguments.push_back(argument()); });
      }
      lexer_.expect(":");
    }
    while (!lexer_.at("}") && !lexer_.at(Token::End)) {
      if (lexer_.at(Token::Label)) {
        lexer_.fail(lexer_.peek().text, unsupported("TOSA's regions have only one block"));
      }
      region.operations.push_back(operation());
    }
    lexer_.expect("}");
    op.regions.push_back(std::move(region));
  }

  Argument argument(Attribute* annotations = nullptr) {
    Argument argument{value()};
    lexer_.expect(":");
    argument.type = parser_.type();
    if (annotations != nullptr) parser_.dictionary(annotations->items);
    argument.location = parser_.location();
    return argument;
  }

  void generic_form(Operation& op) {
    operands_in_parentheses(op);
    properties(op);
    if (lexer_.at("(")) lexer_.list("(", ")", [&] { region(op); });
    attributes_and_signature(op);
  }

  void own_form(Operation& op) {
    if (op.name == "module") op.name = "builtin.module";
    if (op.name == "return") op.name = "func.return";
    if (op.name == "call") op.name = "func.call";
    if (op.name == "builtin.module") return module(op);
    if (op.name == "func.func") return function(op);
    if (op.name == "func.call") return call(op);
    if (op.name == "func.return" || op.name == "tosa.yield") return terminator(op);
    if (op.name == "arith.constant") return arith_constant(op);
    if (op.name == "tosa.cond_if") return cond_if(op);
    if (op.name == "tosa.while_loop") return while_loop(op);
    if (op.name == "tosa.variable") return variable(op);
    if (op.name == "tosa.variable_read" || op.name == "tosa.variable_write") return access(op);
    if (only_retypes(op.name)) return retyping(op);
    if (find_op(op.name) != nullptr) return tosa_operator(op);
    const bool is_qualified = op.name.contains('.') || op.name == "func";
    lexer_.fail(op.text, is_qualified
                             ? refuse_operation(op.name)
                             : malformed("expected an operation, but found {}", quote(op.name)));
  }

  void module(Operation& op) {
    if (lexer_.at(Token::Symbol)) lexer_.next();
    keyword_attributes(op);
    region(op);
  }

  void function(Operation& op) {
    if (lexer_.at(Token::Word)) {
      op.attributes.push_back(
          named("sym_visibility", {.kind = Attribute::String, .text = lexer_.next()}));
    }
    op.attributes.push_back(symbol("sym_name"));
    Attribute inputs{.kind = Attribute::List, .name = "arg_attrs"};
    Attribute outputs{.kind = Attribute::List, .name = "res_attrs"};
    std::vector<Argument> arguments;
    lexer_.list("(", ")", [&] {
      Attribute& annotations = inputs.items.emplace_back();
      if (lexer_.at(Token::Value)) return arguments.push_back(argument(&annotations));
      parser_.type();  // A declaration, which names no arguments.
      parser_.dictionary(annotations.items);
    });
    std::vector<Type> results;
    const bool has_results = lexer_.accept("->");
    if (has_results && !lexer_.at("(")) {
      results.push_back(parser_.type());
    } else if (has_results) {
      lexer_.list("(", ")", [&] {
        results.push_back(parser_.type());
        parser_.dictionary(outputs.items.emplace_back().items);
      });
    }
    op.attributes.push_back(std::move(inputs));
    op.attributes.push_back(std::move(outputs));
    op.attributes.push_back(named("function_type", type_list(op.text, std::move(results))));
    keyword_attributes(op);
    if (lexer_.at("{")) region(op, std::move(arguments));
  }

  void call(Operation& op) {
    op.attributes.push_back(symbol("callee"));
    operands_in_parentheses(op);
    properties(op);
    attributes_and_signature(op);
  }

  void terminator(Operation& op) {
    parser_.dictionary(op.attributes);
    operands(op);
    parser_.dictionary(op.attributes);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      lexer_.expect(i == 0 ? ":" : ",");
      op.operand_types.push_back(parser_.type());
    }
  }

  void arith_constant(Operation& op) {
    parser_.dictionary(op.attributes);
    const Attribute& value = op.attributes.emplace_back(named("value", parser_.attribute()));
    op.result_types = {value.type.value_or(Type{.text = value.text})};
  }

  // %0 : tensor<?xi8> to tensor<4xi8>
  void retyping(Operation& op) {
    op.operands = {value()};
    parser_.dictionary(op.attributes);
    lexer_.expect(":");
    op.operand_types = {parser_.type()};
    lexer_.expect("to");
    op.result_types = {parser_.type()};
    parser_.dictionary(op.attributes);
  }

  // Attributes come in a dictionary, or as clauses: stride([2, 2]) nan_mode<IGNORE>.
  void tosa_operator(Operation& op) {
    operands(op);
    while (lexer_.at(Token::Word)) {
      const std::string_view name = lexer_.next();
      Attribute clause{.kind = Attribute::Unit, .text = name};
      if (lexer_.accept("(")) {
        clause = parser_.attribute();
        lexer_.expect(")");
      } else if (lexer_.accept("<")) {
        clause = parser_.attribute();
        lexer_.expect(">");
      }
      clause.is_property = true;
      op.attributes.push_back(named(name, std::move(clause)));
    }
    properties(op);
    attributes_and_signature(op);
  }

  // (%inner = %outer, ...), whose types are those of the operands.
  std::vector<Argument> assignments(Operation& op) {
    std::vector<Argument> arguments;
    if (!lexer_.at("(")) return arguments;
    lexer_.list("(", ")", [&] {
      arguments.push_back({value()});
      lexer_.expect("=");
      op.operands.push_back(value());
    });
    return arguments;
  }

  void argument_types(Operation& op, std::vector<Argument>& arguments) {
    const std::vector<Type> types = lexer_.at("(") ? parser_.types() : std::vector<Type>();
    if (types.size() != arguments.size()) {
      return lexer_.fail(op.text, malformed("there are {} arguments, but {} types for them",
                                            arguments.size(), types.size()));
    }
    for (size_t i = 0; i < types.size(); ++i) arguments[i].type = types[i];
    op.operand_types.append_range(types);
  }

  // %condition [(%a = %x)] [: tensor<i1> [(types)]] [-> types] {...} else {...}
  void cond_if(Operation& op) {
    op.operands = {value()};
    std::vector<Argument> arguments = assignments(op);
    if (lexer_.accept(":")) op.operand_types = {parser_.type()};
    argument_types(op, arguments);
    if (lexer_.accept("->")) op.result_types = parser_.types();
    region(op, arguments);
    if (lexer_.accept("else")) {
      region(op, arguments);
    } else {
      op.regions.push_back({{}, {{.text = op.text, .name = "tosa.yield"}}});
    }
    parser_.dictionary(op.attributes);
  }

  // (%a = %x) : (types) -> types {...} do {...}
  void while_loop(Operation& op) {
    std::vector<Argument> arguments = assignments(op);
    lexer_.expect(":");
    argument_types(op, arguments);
    lexer_.expect("->");
    op.result_types = parser_.types();
    region(op, arguments);
    lexer_.expect("do");
    region(op, arguments);
    keyword_attributes(op);
  }

  // @name : type, or @name = dense<...> : type
  void variable(Operation& op) {
    op.attributes.push_back(symbol("sym_name"));
    parser_.dictionary(op.attributes);
    if (lexer_.accept("=")) {
      op.attributes.push_back(named("initial_value", parser_.attribute()));
    } else {
      lexer_.expect(":");
      op.attributes.push_back(named("type", type_list(op.text, {parser_.type()}).items[0]));
    }
  }

  // @name : type, or @name, %value : type
  void access(Operation& op) {
    const bool writes = op.name == "tosa.variable_write";
    op.attributes.push_back(symbol("name"));
    parser_.dictionary(op.attributes);
    if (writes) {
      lexer_.expect(",");
      op.operands = {value()};
      parser_.dictionary(op.attributes);
    }
    lexer_.expect(":");
    (writes ? op.operand_types : op.result_types).push_back(parser_.type());
  }

  Module& module_;
  Lexer lexer_;
  AttributeParser parser_{lexer_};
  int64_t operator_count_ = 0;
};

}  // namespace

Result<Module> parse_module(std::string_view text) {
  Module module{Source(text)};
  TRY(OperationParser(module).run());
  return module;
}

}  // namespace tosac::mlir
