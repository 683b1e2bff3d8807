#pragma once

#include "sql/bind/scalar_binder.h"
#include "sql/plan/statement_plan.h"

namespace weir::sql {

// Binds what a statement does to a row. Bad SQL is thrown.
struct ActionBinder {
  const ScalarBinder& values;  // It has the columns that this kind of row has.
  const Scope& table;
  const Scope& source;
  // By a path in the table: the value that it is known to have already.
  const std::map<std::string, StatementPlan::Equality>& equalities;

  Action Bind(const ActionSyntax& syntax) const;

 private:
  struct Assignment {
    size_t column;  // In `table`.
    std::vector<std::string> fields;
    size_t offset;
    ExprPtr value;
  };

  Assignment TargetOf(const Syntax& target) const;
  std::vector<Assignment> ByName(const ActionSyntax& syntax, bool allows_others) const;
  std::vector<Assignment> InOrder(const ActionSyntax& syntax) const;
};

// The value under any casts that change no value.
ExprPtr WithoutWidening(const ExprPtr& value);

}  // namespace weir::sql
