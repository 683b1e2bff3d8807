#include "sql/prune/predicate.h"

#include <algorithm>

#include "base/text.h"
#include "schema/column_names.h"
#include "sql/parse/tokens.h"

namespace weir::sql {
namespace {

using arrow::Type;

Predicate Constant(bool truth) { return {truth ? Predicate::kTrue : Predicate::kFalse}; }

Predicate Not(Predicate operand) {
  if (operand.kind == Predicate::kNot) return std::move(operand.operands[0]);
  Predicate negation{Predicate::kNot};
  negation.operands.push_back(std::move(operand));
  return negation;
}

// The column is below the literal, or with `or_equal` not above it.
Predicate Below(const ColumnRef& column, const Fit& fit, bool or_equal) {
  if (!fit.floor) return Predicate::In(column, {});
  or_equal |= !fit.is_exact;
  if (IsNan(*fit.floor)) {
    return Not(or_equal ? Predicate::In(column, {}) : Predicate::In(column, {*fit.floor}));
  }
  return {or_equal ? Predicate::kAtMost : Predicate::kLess, {column}, {*fit.floor}};
}

// Columns of one family can be compared with each other.
int FamilyOf(Type::type id) {
  if (arrow::is_numeric(id) || arrow::is_decimal(id)) return Type::DOUBLE;
  if (id == Type::DATE32) return Type::TIMESTAMP;
  return id == Type::FIXED_SIZE_BINARY ? Type::BINARY : id;
}

Status CheckIsPlain(std::string_view sql, const Syntax& node) {
  if (node.kind < Syntax::kCall) {
    for (const Syntax& operand : node.operands) ARROW_RETURN_NOT_OK(CheckIsPlain(sql, operand));
    return Status::OK();
  }
  if (node.text == "-" && node.operands.size() == 2 && node.operands[1].kind == Syntax::kNumber &&
      node.operands[0].text == "-") {
    return ErrorAt(sql, node.offset, "a date goes in quotes");
  }
  const bool is_operator = node.text.find_first_of("+-*/%|") == 0;
  return ErrorAt(sql, node.offset,
                 Concat(is_operator ? "arithmetic is" : "functions are",
                        " not supported in a filter; `weir query` has more"));
}

class Binder {
 public:
  Binder(std::string_view sql, const arrow::Schema& schema) : sql_(sql), schema_(schema) {}

  Result<Predicate> Bind(const Syntax& node) const {
    switch (node.kind) {
      case Syntax::kNull:
        return Predicate{Predicate::kNull};
      case Syntax::kBoolean:
        return Constant(node.text == "true");
      case Syntax::kNot:
        return Bind(node.operands[0]).Map(Not);
      case Syntax::kAnd:
      case Syntax::kOr:
        return BindChain(node);
      case Syntax::kIn:
        return BindIn(node.operands[0], std::span(node.operands).subspan(1));
      case Syntax::kLess:
        return BindPair(node.operands[0], node.operands[1], Predicate::kLessThanColumn);
      case Syntax::kIsNull:
        return BindIsNull(node.operands[0]);
      case Syntax::kLike:
        return BindLike(node);
      default:
        return BindFlag(node);
    }
  }

 private:
  Status Fail(const Syntax& node, std::string_view message) const {
    return ErrorAt(sql_, node.offset, message);
  }

  // A name may be in another case, unless that makes it ambiguous, or be as the input had it.
  Result<ColumnRef> Resolve(const Syntax& node) const {
    if (node.kind != Syntax::kColumn) return Fail(node, "expected a column");
    ColumnRef column{.type = arrow::struct_(schema_.fields())};
    for (const std::string& name : node.path) {
      if (column.type->id() != Type::STRUCT) {
        return Fail(node, Concat(column.path, " is ", *column.type, ", which has no fields"));
      }
      arrow::FieldVector matches = column.type->fields();
      std::erase_if(matches, [&](const auto& f) { return ToLower(f->name()) != ToLower(name); });
      if (matches.size() > 1)
        std::erase_if(matches, [&](const auto& f) { return f->name() != name; });
      if (matches.empty()) {
        matches = column.type->fields();
        std::erase_if(matches, [&](const auto& f) { return !schema::IsSameName(f->name(), name); });
      }
      if (matches.size() != 1) return NoSuchField(node, column, name);
      column = {Concat(column.path, column.path.empty() ? "" : ".", matches[0]->name()),
                matches[0]->type()};
    }
    return column;
  }

  Status NoSuchField(const Syntax& node, const ColumnRef& parent, const std::string& name) const {
    std::vector<std::string> names = arrow::Schema(parent.type->fields()).field_names();
    const std::string hint = DidYouMean(name, names);
    std::erase_if(names, [](const std::string& known) { return known.starts_with("_hoodie_"); });
    if (!parent.path.empty()) {
      return Fail(node, Concat(parent.path, " has no field ", Quoted(name), hint,
                               "; its fields are ", Join(names, ", ")));
    }
    return Fail(node,
                Concat("the table has no column ", Quoted(name), hint,
                       "; a text goes in single quotes, and the columns are ", Join(names, ", ")));
  }

  Result<ColumnRef> ResolveComparable(const Syntax& node) const {
    ARROW_ASSIGN_OR_RAISE(ColumnRef column, Resolve(node));
    if (IsComparable(*column.type)) return column;
    return Fail(node, Concat(column.path, " is ", *column.type, ", which only IS NULL can test"));
  }

  Result<Fit> FitTo(const ColumnRef& column, const Syntax& literal) const {
    if (!literal.is_literal()) return Fail(literal, "expected a column or a value");
    Result<Fit> fit = FitLiteral(literal.kind, literal.text, *column.type);
    if (fit.ok()) return fit;
    return Fail(literal, Concat(column.path, " ", fit.status().message()));
  }

  Result<Predicate> BindChain(const Syntax& node) const {
    Predicate chain{node.kind == Syntax::kAnd ? Predicate::kAnd : Predicate::kOr};
    for (const Syntax& operand : node.operands) {
      ARROW_ASSIGN_OR_RAISE(chain.operands.emplace_back(), Bind(operand));
    }
    return chain;
  }

  Result<Predicate> BindFlag(const Syntax& node) const {
    if (node.kind == Syntax::kColumn) {
      ARROW_ASSIGN_OR_RAISE(const ColumnRef column, Resolve(node));
      if (column.type->id() == Type::BOOL) return Predicate::In(column, {arrow::Decimal128(1)});
    }
    return Fail(node, "this is not true or false; compare it with something");
  }

  Result<Predicate> BindIsNull(const Syntax& operand) const {
    if (operand.kind == Syntax::kNull) return Constant(true);
    ARROW_ASSIGN_OR_RAISE(const ColumnRef column, Resolve(operand));
    return Predicate{Predicate::kIsNull, {column}};
  }

  Result<Predicate> BindIn(const Syntax& left, std::span<const Syntax> list) const {
    Predicate any{Predicate::kOr};
    std::vector<Value> values;
    std::optional<ColumnRef> column;
    for (const Syntax& item : list) {
      if (left.kind != Syntax::kColumn || item.kind == Syntax::kColumn ||
          item.kind == Syntax::kNull) {
        ARROW_ASSIGN_OR_RAISE(any.operands.emplace_back(),
                              BindPair(left, item, Predicate::kEqualsColumn));
        continue;
      }
      if (!column) {
        ARROW_ASSIGN_OR_RAISE(column, ResolveComparable(left));
      }
      ARROW_ASSIGN_OR_RAISE(Fit fit, FitTo(*column, item));
      if (fit.is_exact && fit.floor) values.push_back(std::move(*fit.floor));
    }
    if (column) any.operands.push_back(Predicate::In(*column, std::move(values)));
    return any.operands.size() == 1 ? std::move(any.operands[0]) : std::move(any);
  }

  // `test` is the one that two columns would get.
  Result<Predicate> BindPair(const Syntax& left, const Syntax& right, Predicate::Kind test) const {
    const bool is_left = left.kind == Syntax::kColumn;
    if (!is_left && right.kind != Syntax::kColumn) return BindLiterals(left, right, test);
    const Syntax& other = is_left ? right : left;
    ARROW_ASSIGN_OR_RAISE(const ColumnRef column, ResolveComparable(is_left ? left : right));
    if (other.kind == Syntax::kNull) return Predicate{Predicate::kNull};
    if (other.kind == Syntax::kColumn) {
      ARROW_ASSIGN_OR_RAISE(const ColumnRef second, ResolveComparable(other));
      if (FamilyOf(column.type->id()) == FamilyOf(second.type->id())) {
        return Predicate{test, {column, second}};
      }
      return Fail(left, Concat(column.path, " is ", *column.type, " and ", second.path, " is ",
                               *second.type, ", which cannot be compared"));
    }
    if (test == Predicate::kEqualsColumn) return BindIn(right, {&left, 1});
    ARROW_ASSIGN_OR_RAISE(const Fit fit, FitTo(column, other));
    return is_left ? Below(column, fit, /*or_equal=*/false)
                   : Not(Below(column, fit, /*or_equal=*/true));
  }

  // Programs write 1 = 1. Two texts are more likely a name in the wrong quotes.
  Result<Predicate> BindLiterals(const Syntax& left, const Syntax& right,
                                 Predicate::Kind test) const {
    if (left.kind == Syntax::kNull || right.kind == Syntax::kNull)
      return Predicate{Predicate::kNull};
    const auto first = ParseNumber<int64_t>(left.text);
    const auto second = ParseNumber<int64_t>(right.text);
    if (left.kind != Syntax::kNumber || right.kind != Syntax::kNumber || !first || !second) {
      return Fail(left, "this compares no column; a name goes bare or in double quotes");
    }
    return Constant(test == Predicate::kEqualsColumn ? first == second : first < second);
  }

  Result<Predicate> BindLike(const Syntax& node) const {
    ARROW_ASSIGN_OR_RAISE(const ColumnRef column, Resolve(node.operands[0]));
    if (column.type->id() != Type::STRING) {
      return Fail(node, Concat(column.path, " is ", *column.type, ", and LIKE needs a string"));
    }
    for (const Syntax& text : std::span(node.operands).subspan(1)) {
      if (text.kind != Syntax::kString) return Fail(text, "expected a text in single quotes");
    }
    const std::string escape = node.operands.size() > 2 ? node.operands[2].text : "\\";
    if (escape.size() != 1) return Fail(node.operands[2], "the escape must be one ASCII character");
    const std::string& pattern = node.operands[1].text;
    if (pattern.size() > kMaxPatternBytes) {
      return Fail(node.operands[1], Concat("a pattern may have ", kMaxPatternBytes, " bytes"));
    }
    std::string regex = "(?s)^";
    std::string prefix;
    bool has_wildcard = false;
    for (size_t at = 0; at < pattern.size(); ++at) {
      const bool is_escaped = pattern[at] == escape[0];
      if (is_escaped && ++at == pattern.size()) {
        return Fail(node.operands[1], "the pattern ends with its escape character");
      }
      const char c = pattern[at];
      if (!is_escaped && (c == '%' || c == '_')) {
        has_wildcard = true;
        regex += c == '%' ? ".*" : ".";
        continue;
      }
      if (!has_wildcard) prefix += c;
      if (std::string_view("\\^$.|?*+()[]{}").find(c) != std::string_view::npos) regex += '\\';
      regex += c;
    }
    if (!has_wildcard) return Predicate::In(column, {prefix});
    return Predicate{Predicate::kLike, {column}, {regex + "$", prefix}};
  }

  static constexpr size_t kMaxPatternBytes = 4096;

  std::string_view sql_;
  const arrow::Schema& schema_;
};

}  // namespace

Result<Predicate> Predicate::Parse(std::string_view sql, const arrow::Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(Tokens tokens, Tokens::Of(sql, Dialect::kFilter));
  ARROW_ASSIGN_OR_RAISE(const Syntax syntax, ParseExpression(tokens));
  if (tokens.Peek().kind != Token::kEnd) return tokens.Expected("a comparison, AND, OR or the end");
  ARROW_RETURN_NOT_OK(CheckIsPlain(sql, syntax));
  return Binder(sql, schema).Bind(syntax);
}

Predicate Predicate::In(ColumnRef column, std::vector<Value> values) {
  std::ranges::sort(values, Less);
  values.erase(std::ranges::unique(values, std::not_fn(Less)).begin(), values.end());
  return {kIn, {std::move(column)}, std::move(values)};
}

Predicate Predicate::Both(Predicate first, Predicate second) {
  if (first.kind == kTrue) return second;
  return {.kind = kAnd, .operands = {std::move(first), std::move(second)}};
}

std::set<std::string> Predicate::Paths() const {
  std::set<std::string> paths;
  for (const ColumnRef& column : columns) paths.insert(column.path);
  for (const Predicate& operand : operands) paths.merge(operand.Paths());
  return paths;
}

}  // namespace weir::sql
