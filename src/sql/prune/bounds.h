#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sql/prune/predicate.h"

// What can be told of a predicate without the rows.
namespace weir::sql {

// Both ends are included, and one that is missing is open.
struct ValueRange {
  std::optional<Value> min;
  std::optional<Value> max;
};

// All that a column may hold in some rows.
struct Bounds {
  bool may_be_null = true;
  std::vector<ValueRange> ranges = {ValueRange()};
};

// By path. A column that is missing may hold anything.
using KnownBounds = std::map<std::string, Bounds>;

// False only if the predicate cannot be true for any row within the bounds.
bool MayHold(const Predicate& predicate, const KnownBounds& known);

struct FixedValues {
  std::vector<Value> values;
  bool has_null = false;
};

// What the column must hold for the predicate to be true, if equalities narrow it down to a list.
std::optional<FixedValues> FixedValuesOf(const Predicate& predicate, const std::string& path);

}  // namespace weir::sql
