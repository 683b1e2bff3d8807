#include "sql/parse/parser.h"

#include <arrow/util/string.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace weir::sql {
namespace {

template <typename... Operands>
Syntax Apply(Syntax::Kind kind, size_t offset, Operands... operands) {
  Syntax applied{.kind = kind, .offset = offset};
  (applied.operands.push_back(std::move(operands)), ...);
  return applied;
}

template <typename... Operands>
Syntax Call(std::string_view name, size_t offset, Operands... operands) {
  Syntax call = Apply(Syntax::kCall, offset, std::move(operands)...);
  call.text = name;
  return call;
}

Syntax NotIf(bool negate, Syntax operand) {
  const size_t offset = operand.offset;
  return negate ? Apply(Syntax::kNot, offset, std::move(operand)) : std::move(operand);
}

// Nodes that have just been made have operands, but still a height of 1.
int MeasureHeight(Syntax& node) {
  if (node.height > 1) return node.height;
  for (Syntax& operand : node.operands)
    node.height = std::max(node.height, MeasureHeight(operand) + 1);
  return node.height;
}

class Parser {
 public:
  explicit Parser(Tokens& tokens) : tokens_(tokens) {}

  Result<Syntax> Expression() {
    ARROW_ASSIGN_OR_RAISE(Syntax whole, Chain(Syntax::kOr));
    ARROW_RETURN_NOT_OK(CheckHeight(whole));
    return whole;
  }

 private:
  const Token& Peek(size_t ahead = 0) const { return tokens_.Peek(ahead); }
  bool Take(std::string_view text) { return tokens_.Take(text); }

  Status CheckHeight(Syntax& node) const {
    if (MeasureHeight(node) <= kMaxHeight) return Status::OK();
    return ErrorAt(tokens_.sql(), node.offset,
                   Concat("its operators nest more than ", kMaxHeight, " deep"));
  }

  Status AddOperand(Syntax& node) { return Expression().Value(&node.operands.emplace_back()); }

  // A chain is one node however long it is.
  Result<Syntax> Chain(Syntax::Kind kind) {
    Syntax chain{.kind = kind, .offset = Peek().offset};
    do {
      ARROW_ASSIGN_OR_RAISE(chain.operands.emplace_back(),
                            kind == Syntax::kOr ? Chain(Syntax::kAnd) : Negation());
    } while (Take(kind == Syntax::kOr ? "or" : "and"));
    return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
  }

  Result<Syntax> Negation() {
    int count = 0;
    while (Take("not")) ++count;
    ARROW_ASSIGN_OR_RAISE(Syntax test, Comparison());
    while (Take("is")) {
      const bool negate = Take("not");
      ARROW_ASSIGN_OR_RAISE(test, AfterIs(std::move(test)));
      test = NotIf(negate, std::move(test));
      ARROW_RETURN_NOT_OK(CheckHeight(test));
    }
    return NotIf(count % 2 == 1, std::move(test));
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
    const bool negate = Take("not");
    Result<Syntax> test = Syntax();
    if (Take("in")) {
      test = InList(std::move(left));
    } else if (Take("between")) {
      test = Between(std::move(left));
    } else if (Take("like")) {
      test = Like(Apply(Syntax::kLike, offset, std::move(left)));
    } else if (Take("ilike")) {
      test = Like(Call("ilike", offset, std::move(left)));
    } else {
      if (negate) return tokens_.Expected("IN, BETWEEN or LIKE");
      return left;
    }
    ARROW_RETURN_NOT_OK(test);
    return NotIf(negate, std::move(*test));
  }

  Result<Syntax> AfterIs(Syntax value) {
    const size_t offset = value.offset;
    if (Take("null")) return Apply(Syntax::kIsNull, offset, std::move(value));
    const bool is_distinct = Take("distinct");
    if (is_distinct) ARROW_RETURN_NOT_OK(tokens_.Require("from", "FROM"));
    if (!is_distinct && !tokens_.Has("true") && !tokens_.Has("false"))
      return tokens_.Expected("NULL");
    ARROW_ASSIGN_OR_RAISE(Syntax other, Operand());
    return NotIf(is_distinct,
                 Call("is not distinct from", offset, std::move(value), std::move(other)));
  }

  Result<Syntax> InList(Syntax value) {
    const size_t offset = value.offset;
    Syntax in = Apply(Syntax::kIn, offset, std::move(value));
    ARROW_RETURN_NOT_OK(tokens_.Require("(", "a list in brackets"));
    do {
      ARROW_ASSIGN_OR_RAISE(in.operands.emplace_back(), Operand());
    } while (Take(","));
    ARROW_RETURN_NOT_OK(tokens_.Require(")", "a comma or a closing bracket"));
    return in;
  }

  Result<Syntax> Between(Syntax value) {
    const size_t offset = value.offset;
    ARROW_ASSIGN_OR_RAISE(Syntax low, Operand());
    ARROW_RETURN_NOT_OK(tokens_.Require("and", "AND"));
    ARROW_ASSIGN_OR_RAISE(Syntax high, Operand());
    // A copy of more than a leaf would double the tree with each level.
    if (!value.operands.empty())
      return Call("between", offset, std::move(value), std::move(low), std::move(high));
    return NotIf(true,
                 Apply(Syntax::kOr, offset, Apply(Syntax::kLess, offset, value, std::move(low)),
                       Apply(Syntax::kLess, offset, std::move(high), value)));
  }

  Result<Syntax> Like(Syntax like) {
    do {
      ARROW_ASSIGN_OR_RAISE(like.operands.emplace_back(), Operand());
    } while (like.operands.size() == 2 && Take("escape"));
    return like;
  }

  // The operators from `level` on, which bind ever more tightly.
  Result<Syntax> Operand(size_t level = 0) {
    constexpr std::array<std::string_view, 3> kLevels = {"||", "+ -", "* / %"};
    if (level == kLevels.size()) return Signed();
    ARROW_ASSIGN_OR_RAISE(Syntax left, Operand(level + 1));
    while (Peek().kind == Token::kSymbol && Peek().text != "|" &&
           kLevels[level].find(Peek().text) != std::string_view::npos) {
      const std::string& sign = tokens_.Pop().text;
      ARROW_ASSIGN_OR_RAISE(Syntax right, Operand(level + 1));
      const size_t offset = left.offset;
      left = Call(sign, offset, std::move(left), std::move(right));
      ARROW_RETURN_NOT_OK(CheckHeight(left));
    }
    return left;
  }

  Result<Syntax> Signed() {
    const size_t offset = Peek().offset;
    bool is_negative = false;
    while (tokens_.Has("-") || tokens_.Has("+")) is_negative ^= tokens_.Pop().text == "-";
    const bool is_number = Peek().kind == Token::kNumber;
    ARROW_ASSIGN_OR_RAISE(Syntax value, Primary());
    if (is_number)
      value = {Syntax::kNumber, offset,
               (std::exchange(is_negative, false) ? "-" : "") + value.text};
    while (Take("::")) {
      ARROW_ASSIGN_OR_RAISE(value, CastTo(Apply(Syntax::kCast, offset, std::move(value))));
      ARROW_RETURN_NOT_OK(CheckHeight(value));
    }
    return is_negative ? Call("-", offset, std::move(value)) : std::move(value);
  }

  Result<Syntax> Primary() {
    const size_t offset = Peek().offset;
    if (Peek().kind == Token::kString) return Syntax{Syntax::kString, offset, tokens_.Pop().text};
    if (Peek().kind == Token::kNumber) return Syntax{Syntax::kNumber, offset, tokens_.Pop().text};
    if (tokens_.Has("select") &&
        (!tokens_.HasColumn() || tokens_.Has("*", 1) || tokens_.Has("distinct", 1))) {
      return tokens_.Fail("a subquery can be only in FROM or WITH; join it there");
    }
    if (Peek(1).kind == Token::kString) {
      for (const auto& [word, kind] : {std::pair{"date", Syntax::kDate},
                                       {"timestamp", Syntax::kTimestamp},
                                       {"timestamp_ntz", Syntax::kTimestamp},
                                       {"decimal", Syntax::kNumber}}) {
        if (Take(word)) return Syntax{kind, offset, tokens_.Pop().text};
      }
      if (Take("x")) return Bytes(offset);
    }
    if ((Peek(1).kind == Token::kString || Peek(1).kind == Token::kNumber) && Take("interval"))
      return Interval(offset);
    if (Take("null")) return Syntax{Syntax::kNull, offset};
    for (const char* word : {"true", "false"}) {
      if (Take(word)) return Syntax{Syntax::kBoolean, offset, word};
    }
    const bool is_call =
        tokens_.Has("(", 1) && (tokens_.HasName() || tokens_.Has("left") || tokens_.Has("right"));
    if (!is_call && !tokens_.Has("(") && !tokens_.Has("case")) return Column();
    ARROW_RETURN_NOT_OK(tokens_.Enter());
    Result<Syntax> nested = is_call ? Function() : tokens_.Has("case") ? Case() : Bracketed();
    tokens_.Leave();
    return nested;
  }

  Result<Syntax> Bytes(size_t offset) {
    const std::string digits = arrow::internal::AsciiToUpper(tokens_.Pop().text);
    Syntax bytes{Syntax::kBytes, offset, std::string(digits.size() / 2, '\0')};
    auto* out = reinterpret_cast<uint8_t*>(bytes.text.data());
    if (digits.size() % 2 == 0 && arrow::ParseHexValues(digits, out).ok()) return bytes;
    return ErrorAt(tokens_.sql(), offset, "bytes are pairs of hexadecimal digits, such as X'00FF'");
  }

  Result<Syntax> Bracketed() {
    tokens_.Pop();
    ARROW_ASSIGN_OR_RAISE(Syntax inner, Expression());
    ARROW_RETURN_NOT_OK(tokens_.Require(")", "a closing bracket"));
    return inner;
  }

  // INTERVAL 3 DAY, INTERVAL '3' DAY or INTERVAL '3 days'.
  Result<Syntax> Interval(size_t offset) {
    std::vector<std::string> words = Split(Trim(tokens_.Pop().text), ' ');
    if (words.size() == 1 && Peek().kind == Token::kWord) words.push_back(tokens_.Pop().text);
    if (words.size() != 2)
      return ErrorAt(tokens_.sql(), offset,
                     "an interval is one number and a unit, as in INTERVAL 3 DAY");
    return Syntax{Syntax::kInterval, offset, words[0], {ToLower(words[1])}};
  }

  // The operands are conditions and results in turn, and then what ELSE gives. If there is a value
  // to compare, it comes first.
  Result<Syntax> Case() {
    const size_t offset = tokens_.Pop().offset;
    Syntax choice = Call(tokens_.Has("when") ? "case when" : "case of", offset);
    if (!tokens_.Has("when")) ARROW_RETURN_NOT_OK(AddOperand(choice));
    do {
      ARROW_RETURN_NOT_OK(tokens_.Require("when", "WHEN"));
      ARROW_RETURN_NOT_OK(AddOperand(choice));
      ARROW_RETURN_NOT_OK(tokens_.Require("then", "THEN"));
      ARROW_RETURN_NOT_OK(AddOperand(choice));
    } while (tokens_.Has("when"));
    if (Take("else")) {
      ARROW_RETURN_NOT_OK(AddOperand(choice));
    } else {
      choice.operands.push_back({Syntax::kNull, offset});
    }
    ARROW_RETURN_NOT_OK(tokens_.Require("end", "WHEN, ELSE or END"));
    return choice;
  }

  Result<Syntax> Function() {
    const Token& name = tokens_.Pop();
    Syntax call = Call(ToLower(name.text), name.offset);
    tokens_.Pop();
    ARROW_RETURN_NOT_OK(Arguments(call));
    ARROW_RETURN_NOT_OK(tokens_.Require(")", "a comma or a closing bracket"));
    if (tokens_.Has("over")) return tokens_.Fail("window functions are not supported");
    if (tokens_.Has("filter") && tokens_.Has("(", 1))
      return tokens_.Fail("FILTER is not supported; put a CASE into the aggregate");
    return call;
  }

  Status Arguments(Syntax& call) {
    if (tokens_.Has(")")) return Status::OK();
    if (tokens_.Has("*")) {
      call.operands.push_back({Syntax::kStar, tokens_.Pop().offset});
      return Status::OK();
    }
    if (call.text == "cast") {
      ARROW_RETURN_NOT_OK(AddOperand(call));
      ARROW_RETURN_NOT_OK(tokens_.Require("as", "AS"));
      call.kind = Syntax::kCast;
      return CastTo(std::move(call)).Value(&call);
    }
    if (call.text == "extract" && tokens_.Has("from", 1)) {
      call.text = "date_part";
      call.operands.push_back({Syntax::kString, Peek().offset, Peek().text});
      tokens_.Pop();
      tokens_.Pop();
      return AddOperand(call);
    }
    call.is_distinct = Take("distinct");
    const bool has_words = call.text == "substring";
    do {
      ARROW_RETURN_NOT_OK(AddOperand(call));
    } while (Take(",") || (has_words && Take(call.operands.size() == 1 ? "from" : "for")));
    return Status::OK();
  }

  // Only finds where the type ends. ParseType gives it a meaning.
  Result<Syntax> CastTo(Syntax cast) {
    if (Peek().kind != Token::kWord) return tokens_.Expected("a type");
    const bool nests = std::ranges::any_of(std::array{"array", "list", "map", "struct"},
                                           [&](const char* word) { return tokens_.Has(word); });
    cast.text = tokens_.Pop().text;
    if (ToLower(cast.text) == "double") Take("precision");
    const size_t start = tokens_.end_of_taken();
    for (int depth = 0; depth > 0 || (tokens_.end_of_taken() == start &&
                                      (tokens_.Has("(") || (nests && tokens_.Has("<"))));
         tokens_.Pop()) {
      if (Peek().kind == Token::kEnd) return tokens_.Expected("a closing bracket");
      if (tokens_.Has("(") || tokens_.Has("<")) ++depth;
      if (tokens_.Has(")") || tokens_.Has(">")) --depth;
    }
    cast.text += tokens_.sql().substr(start, tokens_.end_of_taken() - start);
    return cast;
  }

  Result<Syntax> Column() {
    if (!tokens_.HasColumn()) return tokens_.Expected("a column or a value");
    Syntax column{.kind = Syntax::kColumn, .offset = Peek().offset, .path = {Peek().text}};
    for (tokens_.Pop(); Take("."); column.path.push_back(tokens_.Pop().text)) {
      if (Peek().kind != Token::kQuotedName && Peek().kind != Token::kWord)
        return tokens_.Expected("a field's name");
    }
    return column;
  }

  Tokens& tokens_;
};

}  // namespace

Result<Syntax> ParseExpression(Tokens& tokens) { return Parser(tokens).Expression(); }

}  // namespace weir::sql
