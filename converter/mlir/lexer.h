#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "tosa/types.h"

namespace tosac::mlir {

// The text of a file. Everything parsed from it is a view of it, and so knows its own position.
class Source {
 public:
  explicit Source(std::string_view text);

  [[nodiscard]] std::string_view text() const { return text_; }
  // "line 3, column 7". Columns count bytes, as MLIR's do.
  [[nodiscard]] std::string position(std::string_view part) const;
  [[nodiscard]] Failure locate(std::string_view part, Failure failure) const;

 private:
  std::string_view text_;
  std::vector<size_t> line_starts_;
};

struct Token {
  enum Kind : uint8_t {
    End,
    Word,    // tosa.add, i32
    Number,  // -1, 1.5e3, 0x7FC0
    String,  // With its quotes and escapes.
    Value,   // %0, %pair#1
    Symbol,  // @main, @"a name"
    Hash,    // #loc1, #tosa.nan_mode
    Bang,    // !tosa.shape
    Label,   // ^bb0
    Punctuation,
  };
  Kind kind = End;
  std::string_view text;
};

// Gives tokens until the first failure and only End after it, so a parser checks once, when done.
class Lexer {
 public:
  Lexer(const Source& source, std::string_view part);

  [[nodiscard]] const Token& peek() const { return token_; }
  [[nodiscard]] bool at(Token::Kind kind) const { return token_.kind == kind; }
  [[nodiscard]] bool at(std::string_view text) const { return token_.text == text; }
  std::string_view next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view what);

  // Calls `item` for each of a comma-separated list between two brackets.
  template <typename Item>
  void list(std::string_view open, std::string_view close, const Item& item) {
    expect(open);
    if (accept(close)) return;
    do item();
    while (accept(","));
    expect(close);
  }
  // Passes an opening bracket and all up to its partner. Returns what lies between them.
  std::string_view skip_group();
  // The "1x?x3x" of a tensor type, which does not divide into tokens.
  Shape dimensions();
  // Passes only the first character of the next token.
  void skip_character();
  // From `start` to the end of the last token passed.
  [[nodiscard]] std::string_view since(std::string_view start) const;

  void fail(std::string_view where, Failure failure);
  void fail_expecting(std::string_view what);
  [[nodiscard]] const Result<>& status() const { return status_; }

  // Fails if something `more` levels deep would, here, be past a fixed depth.
  void check_depth(std::string_view where, int more);

  // Counts the parser's recursion for as long as it lives, and checks its depth.
  class Nesting {
   public:
    explicit Nesting(Lexer& lexer);
    Nesting(const Nesting&) = delete;
    ~Nesting() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  void scan();
  size_t string_end(size_t open);

  const Source& source_;
  std::string_view rest_;  // After token_.
  const char* passed_;
  Token token_;
  int depth_ = 0;
  Result<> status_;
};

// The value of a hexadecimal digit, or -1.
constexpr int hex_digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int letter = (c | 0x20) - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

// What a String, Symbol or Word token stands for.
std::string unquote(std::string_view token);
// A String token, all in printable ASCII.
std::string string_literal(std::string_view text);

}  // namespace tosac::mlir
