#include "converter/mlir/attribute_parser.h"

#include <charconv>

#include "base/text.h"
#include "tosa/declared_rank.h"
#include "tosa/op_table.h"

namespace tosac::mlir {
namespace {

constexpr size_t kMaxAliasedBytes = size_t{4} << 20;

// 0 for one with no items.
int depth_of(const Attribute& attribute) {
  int depth = 0;
  for (const Attribute& item : attribute.items) depth = std::max(depth, depth_of(item) + 1);
  return depth;
}

}  // namespace

void AttributeParser::tensor_type(Type& type) {
  lexer_.expect("<");
  type.kind = lexer_.at("*") ? Type::Unranked : Type::Tensor;
  if (lexer_.accept("*")) {
    // The cross and the element type read as one word.
    if (!lexer_.peek().text.starts_with('x')) lexer_.fail_expecting("'x'");
    lexer_.skip_character();
  } else {
    type.shape = lexer_.dimensions();
  }
  if (type.shape.size() > kMaxDeclaredRank) {
    lexer_.fail(type.text, unsupported("the rank is {}, past the limit of {} for TOSA level 8K",
                                       type.shape.size(), kMaxRank));
  }
  const Type element = this->type();
  type.element = element.kind == Type::Scalar ? element.element : element.text;
  if (lexer_.accept(",")) {
    attribute();
    type.kind = Type::Other;  // An encoding may give the elements another layout.
  }
  lexer_.expect(">");
}

void AttributeParser::dialect_type(std::string_view name, Type& type) {
  if (name == "!tosa.shape") {
    lexer_.expect("<");
    const std::string_view rank = lexer_.expect(Token::Number, "the shape's length");
    int64_t length = -1;
    const auto parsed = std::from_chars(rank.data(), rank.data() + rank.size(), length);
    if (length < 0 || parsed.ptr != rank.data() + rank.size()) {
      lexer_.fail(rank, malformed("{} is not a length", quote(rank)));
    }
    lexer_.expect(">");
    type = {Type::ShapeValue, type.text, "index", {length}};
  } else if (lexer_.at("<")) {
    const std::string_view inside = lexer_.skip_group();
    // TOSA's operands carry the scales and zero points, so only the storage type matters.
    if (name == "!quant.uniform" || name == "!quant.any") {
      const std::string_view storage = inside.substr(0, inside.find_first_of(":<"));
      type = {Type::Scalar, type.text, storage.substr(0, storage.find(' '))};
    }
  } else if (const auto alias = type_aliases_.find(name); alias != type_aliases_.end()) {
    type = alias->second;
  } else if (!name.contains('.')) {
    lexer_.fail(name, malformed("the type {} is not defined", quote(name)));
  }
}

Type AttributeParser::type() {
  const Lexer::Nesting nesting(lexer_);
  const std::string_view start = lexer_.peek().text;
  Type type{.text = start};
  if (lexer_.accept("tensor")) {
    tensor_type(type);
  } else if (lexer_.at(Token::Bang)) {
    dialect_type(lexer_.next(), type);
  } else {
    type.element = lexer_.expect(Token::Word, "a type");
    type.kind = lexer_.at("<") ? Type::Other : Type::Scalar;
    if (lexer_.at("<")) lexer_.skip_group();
  }
  type.text = lexer_.since(start);
  return type;
}

std::vector<Type> AttributeParser::types() {
  if (!lexer_.at("(")) return {type()};
  std::vector<Type> types;
  lexer_.list("(", ")", [&] { types.push_back(type()); });
  return types;
}

void AttributeParser::type_alias() {
  const std::string_view name = lexer_.next();
  lexer_.expect("=");
  if (!type_aliases_.emplace(name, type()).second) {
    lexer_.fail(name, malformed("{} is defined twice", quote(name)));
  }
}

Attribute AttributeParser::keyword_attribute() {
  if (lexer_.at("tensor") || lexer_.at(Token::Bang)) {
    const Type named = type();
    return {.kind = Attribute::TypeName, .text = named.text, .type = named};
  }
  Attribute result{.kind = Attribute::Word, .text = lexer_.next()};
  if (!lexer_.at("<")) return result;
  if (result.text == "array") {
    result.kind = Attribute::List;
    lexer_.expect("<");
    type();
    if (lexer_.at(":")) {
      lexer_.list(":", ">", [&] { result.items.push_back(untyped_attribute()); });
    } else {
      lexer_.expect(">");
    }
  } else if (result.text == "dense_resource") {
    lexer_.expect("<");
    result = {.kind = Attribute::Resource, .text = lexer_.next()};
    lexer_.expect(">");
  } else if (result.text == "dense") {
    result = {.kind = Attribute::Dense, .text = lexer_.skip_group()};
  } else {
    lexer_.skip_group();
    result.kind = Attribute::Other;
  }
  return result;
}

// An enumerator is #tosa.nan_mode<IGNORE>, #tosa<nan_mode<IGNORE>> or just <IGNORE>.
Attribute AttributeParser::dialect_attribute() {
  const std::string_view name = lexer_.at("<") ? "#tosa" : lexer_.next();
  if (!lexer_.at("<")) return {.kind = Attribute::Alias, .text = name};
  std::string_view inside = lexer_.skip_group();
  if (name != "#tosa" && !name.starts_with("#tosa.")) return {.text = name};
  constexpr std::string_view kWrapping = "<> \t\r\n\"";
  inside = inside.substr(0, inside.find_last_not_of(kWrapping) + 1);
  return {.kind = Attribute::Word, .text = inside.substr(inside.find_last_of(kWrapping) + 1)};
}

void AttributeParser::attribute_alias(std::string_view name) {
  const std::string_view start = lexer_.peek().text;
  const size_t before = aliased_bytes_;
  Attribute value = attribute();
  // The elements of a constant are not copied, and are counted when they are decoded.
  const size_t bytes =
      value.kind == Attribute::Dense ? 0 : lexer_.since(start).size() + aliased_bytes_ - before;
  const int depth = depth_of(value);
  if (!attribute_aliases_.emplace(name, Alias{std::move(value), bytes, depth}).second) {
    lexer_.fail(name, malformed("{} is defined twice", quote(name)));
  }
}

Attribute AttributeParser::expand(Attribute attribute) {
  const auto found = attribute_aliases_.find(attribute.text);
  if (attribute.kind != Attribute::Alias || found == attribute_aliases_.end()) return attribute;
  lexer_.check_depth(attribute.text, found->second.depth);
  aliased_bytes_ += found->second.bytes;
  if (aliased_bytes_ <= kMaxAliasedBytes) return found->second.value;
  lexer_.fail(attribute.text,
              unsupported("the aliases expand past the limit of {} MiB", kMaxAliasedBytes >> 20));
  return attribute;
}

Attribute AttributeParser::untyped_attribute() {
  const Lexer::Nesting nesting(lexer_);
  Attribute result{.text = lexer_.peek().text};
  if (lexer_.at("loc")) return location().value_or(result);
  if (lexer_.at(Token::Word) || lexer_.at(Token::Bang)) return keyword_attribute();
  if (lexer_.at(Token::Hash) || lexer_.at("<")) return expand(dialect_attribute());
  if (lexer_.at(Token::Number)) return {.kind = Attribute::Number, .text = lexer_.next()};
  if (lexer_.at(Token::String) || lexer_.at(Token::Symbol)) {
    lexer_.next();
    result.kind = lexer_.at("::") ? Attribute::Other : Attribute::String;
    while (lexer_.accept("::")) lexer_.expect(Token::Symbol, "a symbol");
  } else if (lexer_.at("[")) {
    result.kind = Attribute::List;
    lexer_.list("[", "]", [&] { result.items.push_back(attribute()); });
  } else if (lexer_.at("{")) {
    result.kind = Attribute::Dictionary;
    dictionary(result.items);
  } else if (lexer_.at("(")) {
    types();
    lexer_.expect("->");
    return type_list(result.text, types());
  } else {
    lexer_.fail_expecting("a value");
  }
  return result;
}

Attribute AttributeParser::attribute() {
  Attribute result = untyped_attribute();
  if (lexer_.accept(":")) result.type = type();
  return result;
}

void AttributeParser::dictionary(std::vector<Attribute>& entries, bool are_properties) {
  if (!lexer_.at("{")) return;
  lexer_.list("{", "}", [&] {
    const std::string_view name = lexer_.at(Token::String)
                                      ? lexer_.next()
                                      : lexer_.expect(Token::Word, "an attribute's name");
    Attribute entry{.kind = Attribute::Unit, .text = name};
    if (lexer_.accept("=")) entry = attribute();
    entry.name = unquote(name);
    entry.is_property = are_properties;
    entries.push_back(std::move(entry));
  });
}

Attribute AttributeParser::place() {
  const Lexer::Nesting nesting(lexer_);
  Attribute result{.kind = Attribute::Fused, .text = lexer_.peek().text};
  const auto add_place = [&] { result.items.push_back(place()); };
  if (lexer_.accept("unknown")) {
    result.kind = Attribute::Unknown;
  } else if (lexer_.at(Token::Hash)) {
    result = dialect_attribute();
  } else if (lexer_.accept("fused")) {
    if (lexer_.at("<")) lexer_.skip_group();
    lexer_.list("[", "]", add_place);
  } else if (lexer_.accept("callsite")) {
    lexer_.expect("(");
    add_place();
    lexer_.expect("at");
    add_place();
    lexer_.expect(")");
  } else {
    lexer_.expect(Token::String, "a location");
    result.kind = lexer_.at(":") ? Attribute::File : Attribute::Named;
    while (lexer_.accept(":")) {
      result.items.push_back({.text = lexer_.expect(Token::Number, "a line or column")});
    }
    if (lexer_.accept("to")) {
      while (lexer_.at(Token::Number) || lexer_.at(":")) lexer_.next();
    }
    if (result.kind == Attribute::Named && lexer_.at("(")) lexer_.list("(", ")", add_place);
  }
  return result;
}

std::optional<Attribute> AttributeParser::location() {
  if (!lexer_.accept("loc")) return std::nullopt;
  lexer_.expect("(");
  Attribute result = place();
  lexer_.expect(")");
  return result;
}

Attribute type_list(std::string_view text, std::vector<Type> types) {
  Attribute list{.kind = Attribute::List, .text = text};
  list.items.reserve(types.size());
  for (Type& type : types) {
    list.items.push_back({.kind = Attribute::TypeName, .text = type.text, .type = std::move(type)});
  }
  return list;
}

}  // namespace tosac::mlir
