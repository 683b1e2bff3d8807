#pragma once

#include "sql/bind/builder.h"
#include "sql/parse/select.h"
#include "sql/plan/plan.h"

// Gives names their meaning, and expressions their types. Bad SQL is thrown.
namespace weir::sql {

struct ScopeColumn {
  std::string table;
  std::string name;
  ExprPtr value;
  bool needs_table = false;  // USING has made another stand for it.
  bool is_in_star = true;
  bool is_computed = false;  // Its name is an alias or an expression, and has no other spelling.
  bool is_any = false;       // It stands for every name that no column has.
};
using Scope = std::vector<ScopeColumn>;

// Whether a column is a bare NULL, so that an equality with it is no key for a join.
inline bool HasUntypedColumn(const Scope& scope) {
  return std::ranges::any_of(
      scope, [](const ScopeColumn& column) { return column.value->type->id() == arrow::Type::NA; });
}

// What binding one query shares.
class Binding {
 public:
  Binding(QueryPlan& query, arrow::MemoryPool* pool) : query_(query), pool_(pool) {}

  QueryPlan& query() const { return query_; }
  Builder At(size_t offset) const { return {query_.sql, offset, pool_}; }
  ExprPtr NewColumn(const TypePtr& type, size_t offset);
  // A new column for each of a table's, which it adds to `names`.
  Scope NewColumns(const arrow::Schema& table, size_t offset, Predicate::Names& names);
  void SuggestType(const Syntax& operand, const TypePtr& type) {
    if (operand.kind == Syntax::kNull && type->id() != arrow::Type::NA)
      query_.types_of_nulls[operand.offset] = type;
  }
  // Call it for each step of the work. WITH and aliases let a short text stand for a huge query.
  void Spend(size_t offset, int64_t steps = 1);
  // Call it for each SELECT and table.
  void CountRelation(size_t offset);

  const Scope* outer_scope = nullptr;  // While a subquery after IN is being bound.
  // The VALUES of an INSERT, and the column that each of a row's values is for, or null.
  const SelectSyntax* inserted_values = nullptr;
  arrow::FieldVector inserted_columns;

 private:
  QueryPlan& query_;
  arrow::MemoryPool* pool_;
  int64_t steps_ = 0;
  int relations_ = 0;
};

// The values of its columns are expressions of the plan's.
struct Relation {
  PlanPtr plan;
  Scope scope;
};

// Collects the subqueries of some expressions.
struct Subqueries {
  std::function<Relation(const QuerySyntax&)> bind;
  std::vector<PlanPtr> joins;  // Mark joins, which lack their first input.

  // Puts the joins on top of the rows that the expressions are for, and forgets them.
  PlanPtr JoinedTo(PlanPtr rows);
};

struct ScalarBinder {
  Binding& binding;
  const Scope& scope;
  // Without `aggregates` they are refused. Without `aliases`, each name must be a column's.
  std::vector<Aggregate>* aggregates = nullptr;
  const std::vector<SelectItem>* aliases = nullptr;
  Subqueries* subqueries = nullptr;  // Without it, they are refused.

  ExprPtr Bind(const Syntax& node) const;
  ExprPtr BindCondition(const Syntax& node) const {
    return binding.At(node.offset).Condition(Bind(node));
  }
  // A column, as it is used at `offset`.
  ExprPtr Use(const ScopeColumn& column, size_t offset,
              std::span<const std::string> fields = {}) const;

 private:
  ExprPtr BindColumn(const Syntax& node) const;
  ExprPtr BindIn(const Syntax& node) const;
  ExprPtr BindInQuery(const Syntax& node) const;
  ExprPtr BindCall(const Syntax& node) const;
  ExprPtr BindAggregate(const Syntax& node) const;
  ExprPtr Aggregated(Aggregate::Function function, const ExprPtr& argument, const TypePtr& type,
                     size_t offset) const;
};

// Fails if the value has no such field.
ExprPtr FieldOf(const Builder& builder, const ExprPtr& parent, const std::string& name);

// Fails for a condition such as 'city' <> 'Oslo', which is true of every row, so that a delete
// would take them all.
void RefuseQuotedNames(const Binding& binding, const Syntax& node);

bool IsSameName(std::string_view left, std::string_view right);

// The place of the one column with that name, and that table if it is not empty. Fails if there are
// more. If none has the name, it may be a stored column's as the input had it.
std::optional<size_t> FindColumn(const Builder& builder, const Scope& scope, std::string_view table,
                                 std::string_view name);

}  // namespace weir::sql
