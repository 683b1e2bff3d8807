#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace weir::expr {

constexpr size_t kMaxSqlBytes = 1 << 20;
constexpr int kMaxNesting = 100;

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
    kBytes,
    // Operators, which have `operands`. The other comparisons and BETWEEN are made of these.
    kNot,
    kAnd,
    kOr,
    kLess,
    kIn,  // The first equals one of the others.
    kIsNull,
    kLike,  // The value, the pattern and perhaps the escape character.
  };

  Kind kind = kNull;
  size_t offset = 0;  // In the SQL.
  std::string text;
  std::vector<std::string> path;  // Of a column, and the fields within it.
  std::vector<Syntax> operands;

  bool is_literal() const { return kind >= kNull && kind <= kBytes; }
};

Result<Syntax> ParseExpression(std::string_view sql);

}  // namespace weir::expr
