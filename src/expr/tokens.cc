#include "expr/tokens.h"

#include <algorithm>

#include "base/text.h"

namespace weir::expr {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordPart(char c) {
  return IsDigit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80) != 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view sql) : sql_(sql) {}

  Result<Token> Next() {
    at_ = std::min(sql_.find_first_not_of(" \t\r\n", at_), sql_.size());
    const size_t start = at_;
    if (at_ == sql_.size()) return Token{.offset = start};
    const char first = Peek();
    if (first == '\'' || first == '"' || first == '`') return Quote(first);
    Token::Kind kind = Token::kSymbol;
    if (IsDigit(first) || (first == '.' && IsDigit(Peek(1)))) {
      kind = Token::kNumber;
      SkipNumber();
    } else if (IsWordPart(first)) {
      kind = Token::kWord;
      while (IsWordPart(Peek())) ++at_;
    } else {
      const std::string_view two = sql_.substr(at_, 2);
      at_ += two == "<=" || two == ">=" || two == "<>" || two == "!=" || two == "==" ? 2 : 1;
    }
    return Token{kind, std::string(sql_.substr(start, at_ - start)), start};
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < sql_.size() ? sql_[at_ + ahead] : '\0'; }

  void SkipNumber() {
    while (IsDigit(Peek())) ++at_;
    if (Peek() == '.') ++at_;
    while (IsDigit(Peek())) ++at_;
    const size_t sign = Peek(1) == '-' || Peek(1) == '+' ? 1 : 0;
    if ((Peek() | 0x20) != 'e' || !IsDigit(Peek(1 + sign))) return;
    for (at_ += 1 + sign; IsDigit(Peek());) ++at_;
  }

  // A doubled quote stands for one.
  Result<Token> Quote(char quote) {
    Token token{.kind = quote == '`' ? Token::kQuotedName : Token::kString, .offset = at_};
    for (++at_; at_ < sql_.size(); ++at_) {
      if (Peek() == quote) {
        ++at_;
        if (Peek() != quote) return token;
      }
      token.text += Peek();
    }
    return ErrorAt(sql_, token.offset,
                   "this quote is never closed; within quotes, write one twice");
  }

  std::string_view sql_;
  size_t at_ = 0;
};

}  // namespace

Result<std::vector<Token>> Tokenize(std::string_view sql) {
  Lexer lexer(sql);
  std::vector<Token> tokens;
  do {
    ARROW_ASSIGN_OR_RAISE(tokens.emplace_back(), lexer.Next());
  } while (tokens.back().kind != Token::kEnd);
  return tokens;
}

Status ErrorAt(std::string_view sql, size_t offset, std::string_view message) {
  if (offset >= sql.size()) return InvalidInput("at its end: ", message);
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  return InvalidInput("at character ",
                      std::ranges::count_if(sql.substr(0, offset), starts_character) + 1, ", ",
                      Quoted(sql.substr(offset)), ": ", message);
}

}  // namespace weir::expr
