#include "converter/mlir/lexer.h"

#include <algorithm>
#include <charconv>

#include "base/encoding.h"
#include "base/text.h"

namespace tosac::mlir {
namespace {

using namespace std::string_view_literals;

constexpr int kMaxDepth = 100;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_digit(char c) { return hex_digit(c) >= 0; }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_in_line(char c) { return c != '\n' && c != '\r'; }
bool starts_word(char c) {
  return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0;
}
bool is_in_word(char c) { return starts_word(c) || is_digit(c) || c == '.' || c == '$'; }
bool is_in_value(char c) { return is_in_word(c) || c == '-' || c == '#'; }

char char_at(std::string_view text, size_t at) { return at < text.size() ? text[at] : '\0'; }

size_t end_of(std::string_view text, size_t at, bool (*belongs)(char)) {
  while (at < text.size() && belongs(text[at])) ++at;
  return at;
}

size_t number_end(std::string_view text) {
  size_t at = text[0] == '-' ? 1 : 0;
  if (text.substr(at).starts_with("0x") && is_hex_digit(char_at(text, at + 2))) {
    return end_of(text, at + 2, is_hex_digit);
  }
  at = end_of(text, at, is_digit);
  if (char_at(text, at) == '.') at = end_of(text, at + 1, is_digit);
  if ((char_at(text, at) | 0x20) != 'e') return at;
  const size_t digits = at + ("+-"sv.contains(char_at(text, at + 1)) ? 2 : 1);
  return is_digit(char_at(text, digits)) ? end_of(text, digits, is_digit) : at;
}

// Of the escape that `text` starts with, or 0 if it is not one.
size_t escape_length(std::string_view text) {
  if (R"("\nt)"sv.contains(char_at(text, 1))) return 2;
  return is_hex_digit(char_at(text, 1)) && is_hex_digit(char_at(text, 2)) ? 3 : 0;
}

}  // namespace

Source::Source(std::string_view text) : text_(without_byte_order_mark(text)), line_starts_{0} {
  const char line_end = text_.contains('\n') ? '\n' : '\r';
  for (size_t at = 0; (at = text_.find(line_end, at)) != std::string_view::npos;) {
    line_starts_.push_back(++at);
  }
}

std::string Source::position(std::string_view part) const {
  const size_t offset = part.data() - text_.data();
  CHECK(offset <= text_.size());
  const size_t line = std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin();
  return fmt::format("line {}, column {}", line, offset - line_starts_[line - 1] + 1);
}

Failure Source::locate(std::string_view part, Failure failure) const {
  failure.error() = failure.error().within(position(part));
  return failure;
}

Lexer::Lexer(const Source& source, std::string_view part)
    : source_(source), rest_(part), passed_(part.data()) {
  scan();
}

// Weights are strings of megabytes, so this leaves the searching to memchr.
size_t Lexer::string_end(size_t open) {
  size_t at = open + 1;
  for (size_t close = rest_.find('"', at); close != std::string_view::npos;) {
    const size_t escape = rest_.substr(0, close).find('\\', at);
    if (rest_.substr(0, std::min(escape, close)).find('\n', at) != std::string_view::npos) break;
    if (escape == std::string_view::npos) return close + 1;
    at = escape + escape_length(rest_.substr(escape));
    if (at == escape) {
      fail(rest_.substr(at), malformed("{} is not an escape", quote(rest_.substr(at, 2))));
      return 0;
    }
    if (at > close) close = rest_.find('"', at);
  }
  fail(rest_.substr(open), malformed("the string has no closing quote on its line"));
  return 0;
}

void Lexer::scan() {
  rest_.remove_prefix(end_of(rest_, 0, is_space));
  while (rest_.starts_with("//")) {
    rest_.remove_prefix(end_of(rest_, end_of(rest_, 0, is_in_line), is_space));
  }
  const auto take = [&](Token::Kind kind, size_t size) {
    token_ = {status_ ? kind : Token::End, rest_.substr(0, size)};
    rest_.remove_prefix(size);
  };
  if (rest_.empty()) return take(Token::End, 0);
  const char first = rest_[0];
  const char second = char_at(rest_, 1);
  if (is_digit(first == '-' ? second : first)) return take(Token::Number, number_end(rest_));
  if (starts_word(first)) return take(Token::Word, end_of(rest_, 1, is_in_word));
  if (first == '"') return take(Token::String, string_end(0));
  if (first == '@' && second == '"') return take(Token::Symbol, string_end(1));
  if (first == '@') return take(Token::Symbol, end_of(rest_, 1, is_in_word));
  if (first == '%') return take(Token::Value, end_of(rest_, 1, is_in_value));
  if (first == '^') return take(Token::Label, end_of(rest_, 1, is_in_value));
  if (rest_.starts_with("{-#") || rest_.starts_with("#-}")) return take(Token::Punctuation, 3);
  if (first == '#') return take(Token::Hash, end_of(rest_, 1, is_in_word));
  if (first == '!') return take(Token::Bang, end_of(rest_, 1, is_in_word));
  take(Token::Punctuation, rest_.starts_with("->") || rest_.starts_with("::") ? 2 : 1);
}

std::string_view Lexer::next() {
  const std::string_view text = token_.text;
  passed_ = text.data() + text.size();
  scan();
  return text;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(quote(text));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return next();
}

std::string_view Lexer::skip_group() {
  const std::string_view open = token_.text;
  size_t depth = 0;
  do {
    if (at(Token::End)) {
      fail(open, malformed("this {} is never closed", quote(open)));
      return token_.text;
    }
    if (at(Token::Punctuation) && "<([{"sv.contains(token_.text)) ++depth;
    if (at(Token::Punctuation) && ">)]}"sv.contains(token_.text)) --depth;
    next();
  } while (depth > 0);
  return {open.data() + 1, passed_ - 1};
}

Shape Lexer::dimensions() {
  Shape shape;
  rest_ = {token_.text.begin(), rest_.end()};
  while (rest_.starts_with('?') || is_digit(char_at(rest_, 0))) {
    const size_t end = rest_.starts_with('?') ? 1 : end_of(rest_, 0, is_digit);
    const size_t cross = end_of(rest_, end, is_space);
    int64_t& size = shape.emplace_back(kUnknown);
    if (char_at(rest_, cross) != 'x') {
      fail(rest_.substr(cross), malformed("expected 'x' after a dimension"));
    } else if (rest_[0] != '?' && std::from_chars(&rest_[0], &rest_[end], size).ec != std::errc()) {
      fail(rest_, malformed("the dimension does not fit in 64 bits"));
    } else {
      rest_.remove_prefix(end_of(rest_, cross + 1, is_space));
    }
  }
  scan();
  return shape;
}

void Lexer::skip_character() {
  if (at(Token::End)) return;
  rest_ = {token_.text.begin() + 1, rest_.end()};
  scan();
}

std::string_view Lexer::since(std::string_view start) const {
  const char* const first = start.data();
  return {first, std::max(first, passed_)};
}

void Lexer::fail(std::string_view where, Failure failure) {
  if (status_) status_ = source_.locate(where, std::move(failure));
  rest_.remove_prefix(rest_.size());
  token_ = {Token::End, rest_};
}

void Lexer::fail_expecting(std::string_view what) {
  constexpr size_t kMaxShown = 40;
  fail(token_.text, at(Token::End) ? malformed("expected {}, but the text ends", what)
                                   : malformed("expected {}, but found {}", what,
                                               quote(token_.text.substr(0, kMaxShown))));
}

void Lexer::check_depth(std::string_view where, int more) {
  if (depth_ + more <= kMaxDepth) return;
  fail(where, unsupported("this is nested past the limit of {}", kMaxDepth));
}

Lexer::Nesting::Nesting(Lexer& lexer) : lexer_(lexer) {
  lexer.check_depth(lexer.token_.text, 1);
  ++lexer.depth_;
}

std::string unquote(std::string_view token) {
  if (token.starts_with('@')) token.remove_prefix(1);
  if (!token.starts_with('"')) return std::string(token);
  std::string text;
  for (size_t at = 1; at + 1 < token.size(); ++at) {
    if (token[at] != '\\') {
      text += token[at];
    } else if (is_hex_digit(token[++at])) {
      text += static_cast<char>(hex_digit(token[at]) << 4 | hex_digit(token[at + 1]));
      ++at;
    } else {
      text += token[at] == 'n' ? '\n' : token[at] == 't' ? '\t' : token[at];
    }
  }
  return text;
}

std::string string_literal(std::string_view text) {
  std::string token = "\"";
  for (const char c : text) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
      token += c;
    } else {
      token += fmt::format("\\{:02X}", static_cast<uint8_t>(c));
    }
  }
  return token + '"';
}

}  // namespace tosac::mlir
