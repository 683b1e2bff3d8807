#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sql/parse/tokens.h"

namespace weir::sql {

// How deep operators may nest, as in a + b + c. AND and OR count once however many there are.
constexpr int kMaxHeight = 300;

struct QuerySyntax;

// A SQL expression as it was written, before its names and types are known.
struct Syntax {
  enum Kind : uint8_t {
    kColumn,
    // Literals, which have `text`.
    kNull,
    kBoolean,
    kNumber,
    kString,
    kDate,
    kTimestamp,
    kBytes,  // Its `text` is the bytes, and not their digits.
    // A function or an operator, which `text` names in lower case. All comparisons are made of "<",
    // "in" and "not".
    kCall,
    kCast,      // To the type that `text` names.
    kInterval,  // Its `text` is a number, and its `path` a unit.
    kStar,      // As in count(*).
    kInQuery,   // Whether its operand is among the values of `subquery`.
  };

  Kind kind = kNull;
  size_t offset = 0;  // In the SQL.
  std::string text;
  std::vector<std::string> path;  // Of a column, and the fields within it.
  std::vector<Syntax> operands;
  bool is_distinct = false;  // As in count(DISTINCT x).
  int height = 1;
  std::shared_ptr<const QuerySyntax> subquery;

  bool calls(std::string_view name) const { return kind == kCall && text == name; }
  bool is_literal() const { return kind >= kNull && kind <= kBytes; }
};

// Takes as many tokens as make an expression. Bad SQL is thrown.
Syntax ParseExpression(Tokens& tokens);

}  // namespace weir::sql
