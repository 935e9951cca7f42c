#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/mlir/lexer.h"
#include "converter/mlir/syntax.h"

namespace tosac::mlir {

// Parses types, attributes and locations. Those of other dialects are passed over as Other.
class AttributeParser {
 public:
  explicit AttributeParser(Lexer& lexer) : lexer_(lexer) {}

  Type type();
  // One type, or any number in parentheses.
  std::vector<Type> types();
  void type_alias();

  Attribute attribute();
  // Parses what follows "#name =". Later uses of the name give a copy of it.
  void attribute_alias(std::string_view name);
  // The size of the text that those uses have stood for so far.
  [[nodiscard]] size_t aliased_bytes() const { return aliased_bytes_; }
  // Appends the entries of {...}, if that comes next.
  void dictionary(std::vector<Attribute>& entries, bool are_properties = false);
  // A loc(...), if that comes next.
  std::optional<Attribute> location();

 private:
  struct Alias {
    Attribute value;
    size_t bytes;
    int depth;
  };

  void tensor_type(Type& type);
  void dialect_type(std::string_view name, Type& type);
  Attribute untyped_attribute();
  Attribute keyword_attribute();
  Attribute dialect_attribute();
  Attribute expand(Attribute attribute);
  Attribute place();

  Lexer& lexer_;
  size_t aliased_bytes_ = 0;
  std::unordered_map<std::string_view, Type> type_aliases_;
  std::unordered_map<std::string_view, Alias> attribute_aliases_;
};

// The results of a function type, as an attribute.
Attribute type_list(std::string_view text, std::vector<Type> types);

}  // namespace tosac::mlir
