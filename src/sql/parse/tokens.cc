#include "sql/parse/tokens.h"

#include <array>

#include "base/text.h"

namespace weir::sql {
namespace {

constexpr std::array<std::string_view, 9> kReserved = {"and",  "or",      "not",    "in",  "is",
                                                       "like", "between", "escape", "case"};
constexpr std::array<std::string_view, 39> kClauseWords = {
    "all",     "anti",    "as",     "cross",  "distinct", "else",   "end",       "except",
    "fetch",   "from",    "full",   "group",  "having",   "ilike",  "inner",     "intersect",
    "join",    "lateral", "left",   "limit",  "natural",  "offset", "on",        "order",
    "qualify", "right",   "select", "semi",   "then",     "union",  "using",     "when",
    "where",   "with",    "asof",   "isnull", "notnull",  "outer",  "positional"};

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsWordPart(char c) {
  return IsDigit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80) != 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view sql) : sql_(sql) {}

  size_t position() const { return at_; }

  Result<Token> Next() {
    ARROW_RETURN_NOT_OK(SkipBlanksAndComments());
    const size_t start = at_;
    if (at_ == sql_.size()) return Token{.offset = start};
    const char first = Peek();
    if (first == '\'' || first == '"' || first == '`') return Quote(first);
    Token::Kind kind = Token::kSymbol;
    if (IsDigit(first) || (first == '.' && IsDigit(Peek(1)))) {
      kind = Token::kNumber;
      SkipNumber();
      if (IsWordPart(Peek()))
        return ErrorAt(sql_, start, "a number has only decimal digits, and a space before a name");
    } else if (IsWordPart(first)) {
      kind = Token::kWord;
      while (IsWordPart(Peek())) ++at_;
    } else {
      const std::string_view two = sql_.substr(at_, 2);
      constexpr std::array<std::string_view, 7> kPairs = {"<=", ">=", "<>", "!=", "==", "||", "::"};
      at_ += std::ranges::count(kPairs, two) > 0 ? 2 : 1;
    }
    return Token{kind, std::string(sql_.substr(start, at_ - start)), start};
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < sql_.size() ? sql_[at_ + ahead] : '\0'; }

  Status SkipBlanksAndComments() {
    while (true) {
      at_ = std::min(sql_.find_first_not_of(" \t\r\n", at_), sql_.size());
      if (Peek() == '-' && Peek(1) == '-') {
        at_ = sql_.find('\n', at_);
      } else if (Peek() == '/' && Peek(1) == '*') {
        const size_t end = sql_.find("*/", at_ + 2);
        if (end == std::string_view::npos)
          return ErrorAt(sql_, at_, "this comment is never closed");
        at_ = end + 2;
      } else {
        return Status::OK();
      }
    }
  }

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
    Token token{.kind = quote == '\'' ? Token::kString : Token::kQuotedName, .offset = at_};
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

Result<Tokens> Tokens::Of(std::string_view sql) {
  if (sql.size() > kMaxSqlBytes) {
    return InvalidInput("it has ", sql.size(), " bytes, and may have ", kMaxSqlBytes);
  }
  if (!IsUtf8(sql)) return InvalidInput("it is not valid UTF-8");
  Lexer lexer(sql);
  Tokens tokens;
  tokens.sql_ = sql;
  do {
    ARROW_ASSIGN_OR_RAISE(tokens.all_.emplace_back(), lexer.Next());
    tokens.all_.back().end = lexer.position();
  } while (tokens.all_.back().kind != Token::kEnd);
  return tokens;
}

bool Tokens::Has(std::string_view text, size_t ahead) const {
  const Token& token = Peek(ahead);
  return (token.kind == Token::kWord || token.kind == Token::kSymbol) &&
         token.text.size() == text.size() && ToLower(token.text) == text;
}

bool Tokens::Take(std::string_view text) {
  const bool matches = Has(text);
  if (matches) ++at_;
  return matches;
}

void Tokens::Require(std::string_view text, std::string_view what) {
  if (!Take(text)) Expected(what);
}

bool Tokens::HasName(size_t ahead) const {
  if (Peek(ahead).kind != Token::kWord) return Peek(ahead).kind == Token::kQuotedName;
  const std::string word = ToLower(Peek(ahead).text);
  return std::ranges::count(kReserved, word) == 0 && std::ranges::count(kClauseWords, word) == 0;
}

bool Tokens::HasColumn() const {
  if (HasName()) return true;
  return Peek().kind == Token::kWord && std::ranges::count(kReserved, ToLower(Peek().text)) == 0 &&
         !HasName(1) && !Has("(", 1) && Peek(1).kind != Token::kString &&
         Peek(1).kind != Token::kNumber;
}

void Tokens::FailAt(size_t offset, std::string_view message) const {
  OrThrow(ErrorAt(sql_, offset, message));
  std::abort();
}

void Tokens::Enter() {
  if (++depth_ > kMaxNesting) Fail(Concat("its brackets nest more than ", kMaxNesting, " deep"));
}

Status ErrorAt(std::string_view sql, size_t offset, std::string_view message) {
  if (offset >= sql.size()) return InvalidInput("at its end: ", message);
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  const std::string_view before = sql.substr(0, offset);
  const std::string line = Trim(sql).find('\n') == std::string_view::npos
                               ? ""
                               : Concat("line ", std::ranges::count(before, '\n') + 1, ", ");
  const size_t start = line.empty() ? 0 : before.rfind('\n') + 1;
  return InvalidInput("at ", line, "character ",
                      std::ranges::count_if(before.substr(start), starts_character) + 1, ", ",
                      Quoted(sql.substr(offset, sql.find('\n', offset) - offset)), ": ", message);
}

}  // namespace weir::sql
