#pragma once

#include <arrow/type_fwd.h>

#include <set>
#include <string>
#include <vector>

#include "sql/prune/value.h"

namespace weir::sql {

// A column, or a field within one.
struct ColumnRef {
  std::string path;  // As the schema spells it, with dots.
  std::shared_ptr<arrow::DataType> type;
};

// A condition on the rows of one schema, which is true, false or null for each. Literals have been
// turned into values of their column's type, so evaluating and pruning compare the same things.
struct Predicate {
  enum Kind : uint8_t {
    kTrue,
    kFalse,
    kNull,
    kNot,
    kAnd,
    kOr,
    kIsNull,
    kIn,      // The column has one of the values, which are sorted.
    kLess,    // Than the one value, which is not NaN.
    kAtMost,  // Likewise.
    kLike,    // The values are a regular expression, and what all matches start with.
    kEqualsColumn,
    kLessThanColumn,
  };

  Kind kind = kTrue;
  std::vector<ColumnRef> columns;
  std::vector<Value> values;
  std::vector<Predicate> operands;

  // Parses SQL. An error gives the place in it.
  static Result<Predicate> Parse(std::string_view sql, const arrow::Schema& schema);

  static Predicate In(ColumnRef column, std::vector<Value> values);
  static Predicate Both(Predicate first, Predicate second);

  // Of all columns that it mentions.
  std::set<std::string> Paths() const;
};

}  // namespace weir::sql
