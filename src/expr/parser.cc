#include "expr/parser.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/utf8.h"
#include "expr/tokens.h"

namespace weir::expr {
namespace {

constexpr std::array<std::string_view, 8> kReserved = {"and", "or",   "not",     "in",
                                                       "is",  "like", "between", "escape"};

template <typename... Operands>
Syntax Apply(Syntax::Kind kind, size_t offset, Operands... operands) {
  Syntax applied{.kind = kind, .offset = offset};
  (applied.operands.push_back(std::move(operands)), ...);
  return applied;
}

Syntax NotIf(bool negate, Syntax operand) {
  const size_t offset = operand.offset;
  return negate ? Apply(Syntax::kNot, offset, std::move(operand)) : std::move(operand);
}

class Parser {
 public:
  Parser(std::string_view sql, std::vector<Token> tokens) : sql_(sql), tokens_(std::move(tokens)) {}

  Result<Syntax> Whole() {
    ARROW_ASSIGN_OR_RAISE(Syntax whole, Chain(Syntax::kOr));
    if (Peek().kind != Token::kEnd) return Expected("a comparison, AND, OR or the end");
    return whole;
  }

 private:
  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }

  // Moves past a symbol, or a keyword in any case.
  bool Take(std::string_view text) {
    const Token& token = Peek();
    const bool matches =
        (token.kind == Token::kWord || token.kind == Token::kSymbol) && ToLower(token.text) == text;
    if (matches) ++at_;
    return matches;
  }

  Status Expected(std::string_view what) const {
    const Token& token = Peek();
    const bool after_number = at_ > 0 && tokens_[at_ - 1].kind == Token::kNumber;
    const char* hint = "";
    if (token.kind == Token::kSymbol && token.text.find_first_of("+-*/%|") == 0) {
      hint = after_number && token.text == "-" ? "; a date goes in quotes"
                                               : "; arithmetic is not supported";
    }
    return ErrorAt(sql_, token.offset, Concat("expected ", what, hint));
  }

  // A chain is one node however long it is, so only brackets make the tree deep.
  Result<Syntax> Chain(Syntax::Kind kind) {
    Syntax chain{.kind = kind, .offset = Peek().offset};
    do {
      ARROW_ASSIGN_OR_RAISE(chain.operands.emplace_back(),
                            kind == Syntax::kOr ? Chain(Syntax::kAnd) : Negation());
    } while (Take(kind == Syntax::kOr ? "or" : "and"));
    return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
  }

  Result<Syntax> Negation() {
    bool negate = false;
    while (Take("not")) negate = !negate;
    ARROW_ASSIGN_OR_RAISE(Syntax test, Comparison());
    return NotIf(negate, std::move(test));
  }

  Result<Syntax> Comparison() {
    ARROW_ASSIGN_OR_RAISE(Syntax left, Operand());
    const size_t offset = left.offset;
    for (const std::string_view sign : {"=", "==", "!=", "<>", "<", ">=", ">", "<="}) {
      if (!Take(sign)) continue;
      ARROW_ASSIGN_OR_RAISE(Syntax right, Operand());
      if (sign == ">" || sign == "<=") std::swap(left, right);
      const bool is_equality = sign.starts_with('=') || sign == "!=" || sign == "<>";
      return NotIf(sign.size() == 2 && sign != "==",
                   Apply(is_equality ? Syntax::kIn : Syntax::kLess, offset, std::move(left),
                         std::move(right)));
    }
    const bool is_null_test = Take("is");
    const bool negate = Take("not");
    Result<Syntax> test = Syntax();
    if (is_null_test) {
      if (!Take("null")) return Expected("NULL");
      test = Apply(Syntax::kIsNull, offset, std::move(left));
    } else if (Take("in")) {
      test = InList(std::move(left));
    } else if (Take("between")) {
      test = Between(left);
    } else if (Take("like")) {
      test = Like(std::move(left));
    } else {
      if (negate) return Expected("IN, BETWEEN or LIKE");
      return left;
    }
    ARROW_RETURN_NOT_OK(test);
    return NotIf(negate, std::move(*test));
  }

  Result<Syntax> InList(Syntax value) {
    const size_t offset = value.offset;
    Syntax in = Apply(Syntax::kIn, offset, std::move(value));
    if (!Take("(")) return Expected("a list in brackets");
    do {
      ARROW_ASSIGN_OR_RAISE(in.operands.emplace_back(), Operand());
    } while (Take(","));
    if (!Take(")")) return Expected("a comma or a closing bracket");
    return in;
  }

  Result<Syntax> Between(const Syntax& value) {
    // The value is copied, which would double the tree with each level.
    if (!value.operands.empty()) return ErrorAt(sql_, value.offset, "BETWEEN needs a column");
    ARROW_ASSIGN_OR_RAISE(Syntax low, Operand());
    if (!Take("and")) return Expected("AND");
    ARROW_ASSIGN_OR_RAISE(Syntax high, Operand());
    return NotIf(true, Apply(Syntax::kOr, value.offset,
                             Apply(Syntax::kLess, value.offset, value, std::move(low)),
                             Apply(Syntax::kLess, value.offset, std::move(high), value)));
  }

  Result<Syntax> Like(Syntax value) {
    const size_t offset = value.offset;
    Syntax like = Apply(Syntax::kLike, offset, std::move(value));
    do {
      if (Peek().kind != Token::kString) return Expected("a text in quotes");
      like.operands.push_back(Literal(Syntax::kString));
    } while (like.operands.size() == 2 && Take("escape"));
    return like;
  }

  Syntax Literal(Syntax::Kind kind) {
    const Token& token = tokens_[at_++];
    return {.kind = kind, .offset = token.offset, .text = token.text};
  }

  Result<Syntax> Operand() {
    if (Take("(")) return Bracketed();
    if (Peek().kind == Token::kString) return Literal(Syntax::kString);
    if (Peek().kind == Token::kNumber) return Literal(Syntax::kNumber);
    const size_t offset = Peek().offset;
    if (Peek(1).kind == Token::kNumber) {
      const bool is_negative = Take("-");
      if (is_negative || Take("+")) {
        return Syntax{Syntax::kNumber, offset, (is_negative ? "-" : "") + tokens_[at_++].text};
      }
    }
    if (Peek(1).kind == Token::kString) {
      for (const auto& [word, kind] : {std::pair{"date", Syntax::kDate},
                                       {"timestamp", Syntax::kTimestamp},
                                       {"timestamp_ntz", Syntax::kTimestamp},
                                       {"decimal", Syntax::kNumber},
                                       {"x", Syntax::kBytes}}) {
        if (Take(word)) return Syntax{kind, offset, tokens_[at_++].text};
      }
    }
    if (Take("null")) return Syntax{Syntax::kNull, offset};
    for (const char* word : {"true", "false"}) {
      if (Take(word)) return Syntax{Syntax::kBoolean, offset, word};
    }
    return Column();
  }

  Result<Syntax> Bracketed() {
    if (++depth_ > kMaxNesting) {
      return InvalidInput("its brackets nest more than ", kMaxNesting, " deep");
    }
    ARROW_ASSIGN_OR_RAISE(Syntax inner, Chain(Syntax::kOr));
    if (!Take(")")) return Expected("a closing bracket");
    --depth_;
    return inner;
  }

  Result<Syntax> Column() {
    Syntax column{.kind = Syntax::kColumn, .offset = Peek().offset};
    do {
      const Token& name = Peek();
      const bool is_reserved =
          column.path.empty() && std::ranges::count(kReserved, ToLower(name.text)) > 0;
      if (name.kind != Token::kQuotedName && (name.kind != Token::kWord || is_reserved)) {
        return Expected(column.path.empty() ? "a column or a value" : "a field's name");
      }
      column.path.push_back(tokens_[at_++].text);
    } while (Take("."));
    if (Take("(")) return ErrorAt(sql_, column.offset, "functions are not supported");
    return column;
  }

  std::string_view sql_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Result<Syntax> ParseExpression(std::string_view sql) {
  if (sql.size() > kMaxSqlBytes) {
    return InvalidInput("it has ", sql.size(), " bytes, and may have ", kMaxSqlBytes);
  }
  if (!IsUtf8(sql)) return InvalidInput("it is not valid UTF-8");
  ARROW_ASSIGN_OR_RAISE(std::vector<Token> tokens, Tokenize(sql));
  return Parser(sql, std::move(tokens)).Whole();
}

}  // namespace weir::expr
