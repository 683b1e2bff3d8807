#pragma once

#include "sql/bind/scalar_binder.h"

// Makes the plans that the text spells out, step by step. Bad SQL is thrown.
namespace weir::sql {

// Sets the root, the outputs and the order of the binding's query.
void BindQuery(Binding& binding, const Catalog& catalog, const QuerySyntax& syntax);

Relation BindSubquery(Binding& binding, const Catalog& catalog, const QuerySyntax& syntax);
Relation BindSource(Binding& binding, const Catalog& catalog, const FromItem& item);

// A step that gives all columns of its inputs, unless it is a projection or an aggregate.
PlanPtr Above(Plan::Kind kind, std::vector<PlanPtr> inputs, size_t offset);
PlanPtr Filtered(const PlanPtr& input, const ExprPtr& condition);
// Adds a value to a projection or to an aggregate's groups, and returns its column.
ExprPtr Compute(Binding& binding, Plan& plan, const ExprPtr& value);

}  // namespace weir::sql
