#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "converter/mlir/lexer.h"
#include "tosa/types.h"

// What MLIR text says, in the shape of its generic form, whichever spelling the file uses.
namespace tosac::mlir {

struct Type {
  enum Kind : uint8_t { Other, Scalar, Tensor, Unranked, ShapeValue };
  Kind kind = Other;
  std::string_view text;
  std::string_view element;  // "i8". Of a quantised type, its storage.
  Shape shape;
};

struct Attribute {
  enum Kind : uint8_t {
    Other,       // Of no use to TOSA.
    Unit,        // A name with no value.
    Number,      // `text` is the token, here and in the next three.
    Word,        // true, or the enumerator in any of its wrappings.
    String,      // Or a symbol.
    Alias,       // Of a location, which may be defined after its use.
    List,        // [...], array<...>, or the results of a function type.
    Dictionary,  // Its items have names.
    Dense,       // `text` is what the brackets hold, which is decoded only if it is used.
    Resource,    // `text` is its key.
    TypeName,
    Unknown,  // This and the rest are locations.
    Named,    // `text` is the name, and the one item, if any, is the place.
    File,     // `text` is the file, and the items are the line and column.
    Fused,    // Or a call site, innermost first.
  };
  Kind kind = Other;
  bool is_property = false;  // Marked as the operation's own, and not as an annotation.
  std::string_view text;
  std::string name;
  std::vector<Attribute> items;
  std::optional<Type> type;
};

struct Argument {
  std::string_view name;
  Type type;
  std::optional<Attribute> location;
};

struct Operation;

// TOSA's regions have one block each.
struct Region {
  std::vector<Argument> arguments;
  std::vector<Operation> operations;
};

struct ResultName {
  std::string_view name;
  size_t count = 1;  // "%pair:2"
};

struct Operation {
  std::string_view text;      // From its name to its end.
  size_t expanded_bytes = 0;  // Of `text`, and what the aliases in it stand for.
  std::string_view name;
  std::vector<ResultName> results;
  std::vector<std::string_view> operands;
  std::vector<Type> operand_types;  // Empty if the spelling gives none.
  std::vector<Type> result_types;
  std::vector<Attribute> attributes;
  std::vector<Region> regions;
  std::optional<Attribute> location;
};

struct Module {
  Source source;
  std::vector<Operation> operations;
  std::unordered_map<std::string_view, Attribute> locations;    // By alias.
  std::unordered_map<std::string, std::string_view> resources;  // From key to String token.
};

inline const Attribute* find_attribute(std::span<const Attribute> among, std::string_view name) {
  const auto found = std::ranges::find(among, name, &Attribute::name);
  return found == among.end() ? nullptr : &*found;
}

}  // namespace tosac::mlir
