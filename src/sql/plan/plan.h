#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>

#include "sql/functions/expression.h"
#include "sql/parse/select.h"
#include "sql/prune/predicate.h"

namespace weir::sql {

struct Plan;
using PlanPtr = std::shared_ptr<Plan>;

struct Computed {
  ColumnId column;
  ExprPtr value;
};

struct Aggregate {
  enum Function : uint8_t { kCount, kCountDistinct, kSum, kMin, kMax };

  Function function;
  ExprPtr argument;  // Null for count(*).
  ExprPtr result;    // A column.
};

// A step of a query. It makes a bag of rows out of those of its inputs.
struct Plan {
  enum Kind : uint8_t {
    kScan,
    kOneRow,
    kFilter,
    kProject,
    kAggregate,
    kUnion,  // Its inputs all give the same columns.
    kInnerJoin,
    kLeftJoin,
    // The rows of its first input, each with a `mark` that says whether its keys are IN those of
    // the second. It keeps no state, so no view has one.
    kMarkJoin,
    kValues,
    kSupplied,  // Rows that whoever runs the plan has at hand, under the name `table`.
  };

  Kind kind;
  size_t offset = 0;  // In the SQL.
  std::vector<PlanPtr> inputs;
  std::set<ColumnId> columns;  // Those of its output.

  // A filter has these. So has a join until it is optimized, when an inner one may have many
  // inputs.
  Exprs conditions;
  // A projection's values, or an aggregate's groups.
  std::vector<Computed> computed;
  std::vector<Aggregate> aggregates;

  // For each input of a join, the values that must equal the other's.
  std::array<Exprs, 2> keys;
  bool may_lack_keys = false;  // Where it is joined, CROSS JOIN has been asked for.
  ColumnId mark = -1;

  std::map<ColumnId, ColumnPtr> values;

  // A scan's table, the columns that it gives, and the rows.
  std::string table;
  std::map<ColumnId, std::string> column_names;
  Predicate filter;

  bool IsSupplied() const {
    return kind == kSupplied || (kind == kFilter && inputs[0]->IsSupplied());
  }
};

struct QueryPlan {
  struct Output {
    std::string name;
    ColumnId column;
    size_t offset;
  };
  struct Order {
    ColumnId column;
    bool descending;
    bool nulls_first;
  };

  std::string sql;
  arrow::DataTypeVector types;  // By column.
  PlanPtr root;
  std::vector<Output> outputs;
  std::set<std::string> tables;

  // By the offsets of bare NULLs: the type that their place suggests.
  std::map<size_t, TypePtr> types_of_nulls;

  std::vector<Order> order_by;
  std::optional<int64_t> limit;
  int64_t skipped = 0;
  std::optional<size_t> tail_offset;  // Where ORDER BY, LIMIT or OFFSET starts.
  std::optional<size_t> in_offset;    // Of an IN with a subquery, if it has any.

  std::shared_ptr<arrow::Schema> schema() const;
  // From a column for each output, in their order.
  std::map<ColumnId, ColumnPtr> OutputsById(std::span<const ColumnPtr> columns) const;
  template <typename Columns>
  arrow::DataTypeVector TypesOf(const Columns& columns) const {
    arrow::DataTypeVector found;
    for (const ColumnId column : columns) found.push_back(types[column]);
    return found;
  }

  // Plans with the same fingerprint keep the same state and give the same rows.
  uint64_t Fingerprint() const;
};

struct Catalog {
  // The table that a name in the text stands for.
  using Find = std::function<Result<std::string>(const std::string&)>;
  // In the metadata of a table that has no rows, and does not know all of its columns. Any other
  // name is null there.
  static constexpr const char* kHasAnyColumn = "weir.has_any_column";

  static Find Among(std::vector<std::string> names);

  Find find;
  // Called only for the tables that the query uses.
  std::function<Result<std::shared_ptr<arrow::Schema>>(const std::string&)> columns_of;
};

// Parses, binds and optimizes. The plan depends on the columns' types, but not on any rows.
Result<QueryPlan> PlanQuery(const std::string& sql, const Catalog& catalog,
                            arrow::MemoryPool* pool);

// Runs `plan`, which may throw bad SQL. A failure of the catalog's `columns_of` is returned as it
// is.
Status PlanWithCatalog(const Catalog& catalog, const std::function<void(const Catalog&)>& plan);

// Moves conditions toward the tables, turns joins into pairs with keys, and leaves out the columns
// that nothing uses. A join that cannot be made so is thrown as bad SQL.
// Returns the new root, which gives the `wanted` columns.
PlanPtr Optimize(const QueryPlan& query, const PlanPtr& root, std::set<ColumnId> wanted,
                 arrow::MemoryPool* pool);

}  // namespace weir::sql
