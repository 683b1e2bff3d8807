#include "sql/parse/parser.h"

#include <algorithm>
#include <array>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "sql/parse/select.h"

namespace weir::sql {
namespace {

template <typename... Operands>
Syntax Call(std::string_view name, size_t offset, Operands... operands) {
  Syntax call{Syntax::kCall, offset, std::string(name)};
  (call.operands.push_back(std::move(operands)), ...);
  return call;
}

// An operator is at the place of its first operand.
template <typename... Operands>
Syntax Operator(std::string_view name, Syntax first, Operands... others) {
  const size_t offset = first.offset;
  return Call(name, offset, std::move(first), std::move(others)...);
}

Syntax NotIf(bool negate, Syntax operand) {
  return negate ? Operator("not", std::move(operand)) : std::move(operand);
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

  Syntax Expression() { return NotTooHigh(Chain("or")); }

 private:
  const Token& Peek(size_t ahead = 0) const { return tokens_.Peek(ahead); }
  bool Take(std::string_view text) { return tokens_.Take(text); }

  Syntax NotTooHigh(Syntax node) const {
    if (MeasureHeight(node) > kMaxHeight)
      tokens_.FailAt(node.offset, Concat("its operators nest more than ", kMaxHeight, " deep"));
    return node;
  }

  void AddOperand(Syntax& node) { node.operands.push_back(Expression()); }

  // A chain of ORs or ANDs is one node however long it is.
  Syntax Chain(std::string_view word) {
    Syntax chain = Call(word, Peek().offset);
    do {
      chain.operands.push_back(word == "or" ? Chain("and") : Negation());
    } while (Take(word));
    return chain.operands.size() == 1 ? std::move(chain.operands[0]) : std::move(chain);
  }

  Syntax Negation() {
    int count = 0;
    while (Take("not")) ++count;
    Syntax test = Comparison();
    while (Take("is")) test = NotTooHigh(AfterIs(std::move(test)));
    return NotIf(count % 2 == 1, std::move(test));
  }

  Syntax Comparison() {
    Syntax left = Operand();
    const size_t offset = left.offset;
    for (const std::string_view sign : {"=", "==", "!=", "<>", "<", ">=", ">", "<="}) {
      if (!Take(sign)) continue;
      Syntax right = Operand();
      if (sign == ">" || sign == "<=") std::swap(left, right);
      const bool is_equality = sign.starts_with('=') || sign == "!=" || sign == "<>";
      return NotIf(sign.size() == 2 && sign != "==",
                   Call(is_equality ? "in" : "<", offset, std::move(left), std::move(right)));
    }
    const bool negate = Take("not");
    for (const char* word : {"in", "between", "like", "ilike"}) {
      if (Take(word)) return NotIf(negate, AfterWord(Operator(word, std::move(left))));
    }
    if (negate) tokens_.Expected("IN, BETWEEN or LIKE");
    return left;
  }

  Syntax AfterIs(Syntax value) {
    const bool negate = Take("not");
    if (Take("null")) return NotIf(negate, Operator("is null", std::move(value)));
    const bool is_distinct = Take("distinct");
    if (is_distinct) tokens_.Require("from", "FROM");
    if (!is_distinct && !tokens_.Has("true") && !tokens_.Has("false")) tokens_.Expected("NULL");
    return NotIf(negate != is_distinct,
                 Operator("is not distinct from", std::move(value), Operand()));
  }

  // Adds the operands that follow IN, BETWEEN, LIKE or ILIKE.
  Syntax AfterWord(Syntax test) {
    if (test.text == "in" && HasSubquery(tokens_)) {
      test.kind = Syntax::kInQuery;
      test.subquery = ParseSubquery(tokens_);
      return test;
    }
    if (test.text == "in") tokens_.Require("(", "a list in brackets");
    test.operands.push_back(Operand());
    if (test.text == "in") {
      while (Take(",")) test.operands.push_back(Operand());
      tokens_.Require(")", "a comma or a closing bracket");
    } else if (test.text == "between") {
      tokens_.Require("and", "AND");
      test.operands.push_back(Operand());
    } else if (Take("escape")) {
      test.operands.push_back(Operand());
    }
    return test;
  }

  // The operators from `level` on, which bind ever more tightly.
  Syntax Operand(size_t level = 0) {
    constexpr std::array<std::string_view, 3> kLevels = {"||", "+ -", "* / %"};
    if (level == kLevels.size()) return Signed();
    Syntax left = Operand(level + 1);
    while (Peek().kind == Token::kSymbol && Peek().text != "|" &&
           kLevels[level].find(Peek().text) != std::string_view::npos) {
      const std::string& sign = tokens_.Pop().text;
      left = NotTooHigh(Operator(sign, std::move(left), Operand(level + 1)));
    }
    return left;
  }

  Syntax Signed() {
    const size_t offset = Peek().offset;
    bool is_negative = false;
    while (tokens_.Has("-") || tokens_.Has("+")) is_negative ^= tokens_.Pop().text == "-";
    const bool is_number = Peek().kind == Token::kNumber;
    // 2024-12-31 would be 1981, and so a condition on a column of numbers would hold unnoticed.
    if (is_number && Peek().text.size() == 4 && tokens_.Has("-", 1) && tokens_.Has("-", 3) &&
        tokens_.Peek(2).kind == Token::kNumber && tokens_.Peek(4).kind == Token::kNumber &&
        tokens_.Peek(4).end - Peek().offset <= std::strlen("2024-12-31")) {
      tokens_.Fail("a date goes in quotes");
    }
    Syntax value = Primary();
    if (is_number)
      value = {Syntax::kNumber, offset,
               (std::exchange(is_negative, false) ? "-" : "") + value.text};
    while (Take("::")) value = NotTooHigh(CastTo(Call("cast", offset, std::move(value))));
    return is_negative ? Call("-", offset, std::move(value)) : std::move(value);
  }

  Syntax Primary() {
    const size_t offset = Peek().offset;
    if (Peek().kind == Token::kString) return Syntax{Syntax::kString, offset, tokens_.Pop().text};
    if (Peek().kind == Token::kNumber) return Syntax{Syntax::kNumber, offset, tokens_.Pop().text};
    if (tokens_.Has("select") &&
        (!tokens_.HasColumn() || tokens_.Has("*", 1) || tokens_.Has("distinct", 1))) {
      tokens_.Fail(
          "a subquery can be only in FROM or WITH, or after IN; use IN, a join or a MERGE");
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
    tokens_.Enter();
    Syntax nested = is_call ? Function() : tokens_.Has("case") ? Case() : Bracketed();
    tokens_.Leave();
    return nested;
  }

  Syntax Bytes(size_t offset) {
    const std::string digits = AsciiToUpper(tokens_.Pop().text);
    Syntax bytes{Syntax::kBytes, offset, std::string(digits.size() / 2, '\0')};
    auto* out = reinterpret_cast<uint8_t*>(bytes.text.data());
    if (digits.size() % 2 == 0 && arrow::ParseHexValues(digits, out).ok()) return bytes;
    tokens_.FailAt(offset, "bytes are pairs of hexadecimal digits, such as X'00FF'");
  }

  Syntax Bracketed() {
    tokens_.Pop();
    Syntax inner = Expression();
    if (tokens_.Has(","))
      tokens_.Fail("several columns cannot be compared as one; use AND, a join or a MERGE");
    tokens_.Require(")", "a closing bracket");
    return inner;
  }

  // INTERVAL 3 DAY, INTERVAL '3' DAY or INTERVAL '3 days'.
  Syntax Interval(size_t offset) {
    std::vector<std::string> words = Split(Trim(tokens_.Pop().text), ' ');
    if (words.size() == 1 && Peek().kind == Token::kWord) words.push_back(tokens_.Pop().text);
    if (words.size() != 2)
      tokens_.FailAt(offset, "an interval is one number and a unit, as in INTERVAL 3 DAY");
    return Syntax{Syntax::kInterval, offset, words[0], {ToLower(words[1])}};
  }

  // The operands are conditions and results in turn, and then what ELSE gives. If there is a value
  // to compare, it comes first.
  Syntax Case() {
    const size_t offset = tokens_.Pop().offset;
    Syntax choice = Call(tokens_.Has("when") ? "case when" : "case of", offset);
    if (!tokens_.Has("when")) AddOperand(choice);
    do {
      tokens_.Require("when", "WHEN");
      AddOperand(choice);
      tokens_.Require("then", "THEN");
      AddOperand(choice);
    } while (tokens_.Has("when"));
    if (Take("else")) {
      AddOperand(choice);
    } else {
      choice.operands.push_back({Syntax::kNull, offset});
    }
    tokens_.Require("end", "WHEN, ELSE or END");
    return choice;
  }

  Syntax Function() {
    const Token& name = tokens_.Pop();
    Syntax call = Call(ToLower(name.text), name.offset);
    tokens_.Pop();
    Arguments(call);
    tokens_.Require(")", "a comma or a closing bracket");
    if (tokens_.Has("over")) tokens_.Fail("window functions are not supported");
    if (tokens_.Has("filter") && tokens_.Has("(", 1))
      tokens_.Fail("FILTER is not supported; put a CASE into the aggregate");
    return call;
  }

  void Arguments(Syntax& call) {
    if (tokens_.Has(")")) return;
    if (tokens_.Has("*")) {
      call.operands.push_back({Syntax::kStar, tokens_.Pop().offset});
      return;
    }
    if (call.text == "cast") {
      AddOperand(call);
      tokens_.Require("as", "AS");
      call = CastTo(std::move(call));
      return;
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
      AddOperand(call);
    } while (Take(",") || (has_words && Take(call.operands.size() == 1 ? "from" : "for")));
  }

  // Only finds where the type ends. ParseType gives it a meaning.
  Syntax CastTo(Syntax cast) {
    if (Peek().kind != Token::kWord) tokens_.Expected("a type");
    const bool nests = std::ranges::any_of(std::array{"array", "list", "map", "struct"},
                                           [&](const char* word) { return tokens_.Has(word); });
    cast.kind = Syntax::kCast;
    cast.text = tokens_.Pop().text;
    if (ToLower(cast.text) == "double") Take("precision");
    const size_t start = tokens_.end_of_taken();
    if (!tokens_.Has("(") && !(nests && tokens_.Has("<"))) return cast;
    tokens_.Pop();
    for (int depth = 1; depth > 0; tokens_.Pop()) {
      if (Peek().kind == Token::kEnd) tokens_.Expected("a closing bracket");
      if (tokens_.Has("(") || tokens_.Has("<")) ++depth;
      if (tokens_.Has(")") || tokens_.Has(">")) --depth;
    }
    cast.text += tokens_.sql().substr(start, tokens_.end_of_taken() - start);
    return cast;
  }

  Syntax Column() {
    if (!tokens_.HasColumn()) tokens_.Expected("a column or a value");
    Syntax column{.kind = Syntax::kColumn, .offset = Peek().offset, .path = {Peek().text}};
    for (tokens_.Pop(); Take("."); column.path.push_back(tokens_.Pop().text)) {
      if (Peek().kind != Token::kQuotedName && Peek().kind != Token::kWord)
        tokens_.Expected("a field's name");
    }
    return column;
  }

  Tokens& tokens_;
};

}  // namespace

Syntax ParseExpression(Tokens& tokens) { return Parser(tokens).Expression(); }

}  // namespace weir::sql
