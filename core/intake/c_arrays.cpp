#include "core/intake/c_arrays.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>
#include <utility>

#include "core/base/text.hpp"

namespace toolkit {
namespace {

constexpr std::size_t kLeastArrayBytes = 8;

struct Token {
  enum class Kind { end, word, number, string, character, directive, mark };
  Kind kind = Kind::end;
  std::string_view text;  // A literal's text is without its quotes.
  std::size_t line = 0;

  bool is(char mark) const { return kind == Kind::mark && text[0] == mark; }
};

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}
bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {}

  Token next() {
    using enum Token::Kind;
    skip_blanks();
    const std::size_t line = line_;
    if (rest_.empty()) return {end, {}, line};
    const char first = rest_[0];
    if (first == '"' || first == '\'') return {first == '"' ? string : character, quoted(), line};
    if (first != '#' && !is_word_character(first)) return {mark, take(1), line};
    const std::size_t size =
        std::ranges::find_if_not(rest_.substr(1), is_word_character) - rest_.begin();
    return {first == '#' ? directive : is_digit(first) ? number : word, take(size), line};
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    line_ += std::ranges::count(taken, '\n');
    return taken;
  }

  /// A backslash outside a literal can only continue a line.
  void skip_blanks() {
    for (;;) {
      take(rest_.find_first_not_of(" \t\r\n\f\v\\"));
      if (rest_.starts_with("//")) {
        take(rest_.find_first_of("\r\n"));
      } else if (rest_.starts_with("/*")) {
        take(rest_.find("*/", 2));
        take(2);
      } else {
        return;
      }
    }
  }

  /// A quote that its line does not close, as in the text of an #error, ends there.
  std::string_view quoted() {
    const char quote = take(1)[0];
    std::size_t size = 0;
    while (size < rest_.size() && rest_[size] != quote && rest_[size] != '\n') {
      size += rest_[size] != '\\' ? 1 : rest_.substr(size).starts_with("\\\r\n") ? 3 : 2;
    }
    const std::string_view inside = take(size);
    take(1);
    return inside;
  }

  std::string_view rest_;
  std::size_t line_ = 1;
};

/// Reads a number of at most `most_digits` from the start of `text`, and removes it.
std::optional<unsigned> take_number(std::string_view& text, int base, std::size_t most_digits) {
  unsigned value = 0;
  const std::string_view digits = text.substr(0, most_digits);
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  text.remove_prefix(end - text.data());
  return error == std::errc() && value <= UINT8_MAX ? std::optional(value) : std::nullopt;
}

std::optional<unsigned> byte_literal(std::string_view text) {
  const std::string prefix = lowercase(text.substr(0, 2));
  const int base = prefix == "0x" ? 16 : prefix == "0b" ? 2 : text[0] == '0' ? 8 : 10;
  text.remove_prefix(base == 16 || base == 2 ? 2 : 0);
  const std::optional<unsigned> value = take_number(text, base, text.size());
  return text.find_first_not_of("uUlL") == std::string_view::npos ? value : std::nullopt;
}

/// Returns false at an escape that is no byte.
bool append_literal(std::string_view text, std::string& bytes) {
  constexpr std::string_view kNames = "abfnrtv";
  constexpr std::string_view kValues = "\a\b\f\n\r\t\v";
  while (!text.empty()) {
    const bool is_escape = text[0] == '\\' && text.size() > 1;
    text.remove_prefix(is_escape ? 1 : 0);
    const char first = text[0];
    if (is_escape && (first == 'x' || is_digit(first))) {
      text.remove_prefix(first == 'x' ? 1 : 0);
      const auto value =
          first == 'x' ? take_number(text, 16, text.size()) : take_number(text, 8, 3);
      if (!value) return false;
      bytes += static_cast<char>(*value);
      continue;
    }
    text.remove_prefix(is_escape && text.starts_with("\r\n") ? 2 : 1);
    if (is_escape && (first == '\r' || first == '\n')) continue;
    const std::size_t named = is_escape ? kNames.find(first) : std::string_view::npos;
    bytes += named == std::string_view::npos ? first : kValues[named];
  }
  return true;
}

class ArrayFinder {
 public:
  explicit ArrayFinder(std::string_view source) : lexer_(source), token_(lexer_.next()) {}

  std::vector<CArray> find() {
    using enum Token::Kind;
    if (token_.kind == number) read_list(false);
    while (token_.kind != end) {
      if (token_.kind == string) {
        read_strings();
        continue;
      }
      const Token before = advance();
      if (before.is('{')) read_list(true);
      if (before.is(';')) name_ = {};
      if (before.kind == word && token_.is('[')) name_ = before.text;
    }
    return std::move(arrays_);
  }

 private:
  Token advance() { return std::exchange(token_, lexer_.next()); }
  void keep(CArray array) {
    constexpr std::size_t kLongestName = 200;
    if (array.bytes.size() < kLeastArrayBytes) return;
    array.name = name_.substr(0, kLongestName);
    arrays_.push_back(std::move(array));
  }

  void read_strings() {
    CArray array{.line = token_.line};
    for (; token_.kind == Token::Kind::string; advance()) {
      if (array.fault.empty() && !append_literal(token_.text, array.bytes))
        array.fault = cat("line ", token_.line, " has an escape that is no byte");
    }
    keep(std::move(array));
  }

  /// An element may have a cast and a sign, as those of a signed array do.
  bool read_element(std::string& bytes) {
    if (token_.is('(')) {
      while (advance(), token_.kind == Token::Kind::word) {
      }
      if (!token_.is(')')) return false;
      advance();
    }
    const bool is_negative = token_.is('-');
    if (is_negative) advance();
    if (std::string one; token_.kind == Token::Kind::character) {
      if (is_negative || !append_literal(token_.text, one) || one.size() != 1) return false;
      bytes += one;
    } else {
      const auto value =
          token_.kind == Token::Kind::number ? byte_literal(token_.text) : std::nullopt;
      if (!value || (is_negative && *value > 128)) return false;
      bytes += static_cast<char>(is_negative ? 0U - *value : *value);
    }
    advance();
    return true;
  }

  void read_list(bool has_braces) {
    CArray array{.line = token_.line, .is_list = true};
    while (read_element(array.bytes) && token_.is(',')) advance();
    if (token_.kind == Token::Kind::end) {
      if (has_braces) array.fault = "the file ends before it does";
    } else if (!token_.is('}')) {
      array.fault = cat("line ", token_.line, " has ", in_quotes(token_.text.substr(0, 20)),
                        " where a byte or a comma belongs");
    }
    keep(std::move(array));
  }

  Lexer lexer_;
  Token token_;
  std::string_view name_;  // It is that of the array that is being declared.
  std::vector<CArray> arrays_;
};

}  // namespace

std::vector<CArray> byte_arrays_in(std::string_view source) { return ArrayFinder(source).find(); }

}  // namespace toolkit
