#include "sql/bind/query_binder.h"

#include "base/text.h"
#include "schema/column_names.h"
#include "sql/bind/assignments.h"
#include "sql/functions/evaluator.h"
#include "sql/functions/functions.h"
#include "sql/plan/plan.h"

namespace weir::sql {
namespace {

// A WITH query, and through `outer` those that it can use.
struct Visible {
  const QuerySyntax::Definition* definition;
  std::shared_ptr<const Visible> outer;
};
using Definitions = std::shared_ptr<const Visible>;

// The place in the SELECT list, if the value is a whole number.
std::optional<size_t> PlaceNamedBy(const Builder& builder, const Syntax& value, size_t columns) {
  const std::optional<int64_t> number = ParseNumber<int64_t>(value.text);
  if (value.kind != Syntax::kNumber || !number) return std::nullopt;
  if (*number < 1 || std::cmp_greater(*number, columns))
    builder.Fail(Concat("SELECT has the columns 1 to ", columns));
  return *number - 1;
}

// A name as the input had it gives way to the stored one, which a view can have too.
std::string NameOfSelected(const std::string& typed, const SelectSyntax& select,
                           const Scope& scope) {
  const std::string stored = schema::StoredName(typed);
  const auto is_alias = [&](const auto& item) {
    return item.has_alias && IsSameName(item.name, typed);
  };
  const auto is_known = [&](const ScopeColumn& column) { return IsSameName(column.name, typed); };
  return stored == typed || std::ranges::any_of(select.items, is_alias) ||
                 std::ranges::any_of(scope, is_known)
             ? typed
             : stored;
}

class QueryBinder {
 public:
  QueryBinder(Binding& binding, const Catalog& catalog)
      : query_(binding.query()), catalog_(catalog), binding_(binding) {}

  void BindWhole(const QuerySyntax& syntax) {
    Exprs order;
    Relation whole = Query(syntax, nullptr, &order);
    query_.root = Above(Plan::kProject, {whole.plan}, 0);
    for (const ScopeColumn& column : whole.scope) {
      query_.outputs.push_back(
          {column.name, Compute(binding_, *query_.root, binding_.At(0).Typed(column.value))->column,
           column.value->offset});
    }
    for (size_t i = 0; i < order.size(); ++i) {
      const Builder builder = binding_.At(syntax.order_by[i].value.offset);
      query_.order_by.push_back(
          {Compute(binding_, *query_.root, builder.AsKey(builder.UnifyToCompare({order[i]})[0]))
               ->column,
           syntax.order_by[i].descending, syntax.order_by[i].nulls_first});
    }
    query_.limit = syntax.limit;
    query_.skipped = syntax.skipped;
    query_.tail_offset = syntax.tail_offset;
  }

  // `order` gets the values of ORDER BY. It is null for a subquery.
  Relation Query(const QuerySyntax& syntax, Definitions definitions, Exprs* order = nullptr) {
    if (order == nullptr && syntax.tail_offset)
      binding_.At(*syntax.tail_offset)
          .Fail("ORDER BY and LIMIT can be only at the end of the whole query");
    std::set<std::string> names;
    for (const auto& definition : syntax.with) {
      if (!names.insert(ToLower(definition.name.text)).second)
        binding_.At(definition.name.offset).Fail("WITH has this name twice; choose another");
      binding_.Spend(definition.name.offset, 100);
      definitions = std::make_shared<Visible>(&definition, definitions);
    }
    const SelectSyntax& first = syntax.selects[0];
    if (syntax.selects.size() == 1 && !first.in_brackets && first.values.empty()) {
      const Relation rows = Select(first, definitions, syntax.order_by, order);
      return first.is_distinct ? DistinctInOrder(rows, syntax.order_by, order) : rows;
    }
    std::vector<Relation> branches;
    for (const SelectSyntax& select : syntax.selects) {
      binding_.CountRelation(select.offset);
      branches.push_back(select.in_brackets      ? Query(*select.in_brackets, definitions)
                         : select.values.empty() ? Select(select, definitions, {}, nullptr)
                                                 : Values(select));
      if (select.is_distinct) branches.back() = Distinct(branches.back());
      if (branches.back().scope.size() != branches[0].scope.size()) {
        binding_.At(select.offset)
            .Fail(Concat("each SELECT of a UNION must have ", branches[0].scope.size(),
                         " columns, as the first has"));
      }
      if (select.follows_plain_union) branches = {Distinct(Union(branches))};
    }
    Relation whole = Union(branches);
    for (const QuerySyntax::Order& item : syntax.order_by)
      order->push_back(OrderValue(item.value, whole.scope, {binding_, whole.scope}));
    return whole;
  }

  Relation Source(const FromItem& item, const Definitions& definitions) {
    binding_.CountRelation(item.table.offset);
    Definitions found = item.subquery ? nullptr : definitions;
    while (found && !IsSameName(found->definition->name.text, item.table.text))
      found = found->outer;
    Relation source = item.subquery ? Projected(Query(*item.subquery, definitions))
                      : found       ? Projected(Query(*found->definition->query, found->outer))
                                    : Table(item.table);
    if (found) Rename(found->definition->column_names, source.scope);
    Rename(item.column_names, source.scope);
    for (ScopeColumn& column : source.scope) column.table = item.alias;
    return source;
  }

 private:
  // Makes each value a column, so that it is worked out once, and a left join can make it null.
  Relation Projected(Relation relation, Plan::Kind kind = Plan::kProject) {
    relation.plan = Above(kind, {relation.plan}, 0);
    for (ScopeColumn& column : relation.scope) {
      if (kind == Plan::kAggregate)
        column.value = binding_.At(column.value->offset).AsKey(column.value);
      if (column.value->type->id() != arrow::Type::NA)
        column.value = Compute(binding_, *relation.plan, column.value);
    }
    return relation;
  }

  Relation Distinct(Relation relation) { return Projected(std::move(relation), Plan::kAggregate); }

  // Changes `order` so that it is made of the distinct rows.
  Relation DistinctInOrder(const Relation& rows, const std::vector<QuerySyntax::Order>& order_by,
                           Exprs* order) {
    Relation distinct = Distinct(rows);
    std::map<uint64_t, ExprPtr> selected;
    for (size_t i = 0; i < rows.scope.size(); ++i)
      selected[rows.scope[i].value->identity] = distinct.scope[i].value;
    for (size_t i = 0; i < order_by.size(); ++i) {
      const size_t offset = order_by[i].value.offset;
      binding_.Spend(offset, (*order)[i]->size);
      (*order)[i] = Rewrite((*order)[i], [&](const ExprPtr& part) -> ExprPtr {
        if (selected.contains(part->identity)) return selected.at(part->identity);
        if (part->kind != Expr::kColumn) return nullptr;
        binding_.At(offset).Fail("with DISTINCT, ORDER BY can use only what is selected");
      });
    }
    return distinct;
  }

  Relation Union(const std::vector<Relation>& branches) {
    if (branches.size() == 1) return branches[0];
    Relation whole{Above(Plan::kUnion, {}, 0), branches[0].scope};
    for (const Relation& branch : branches)
      whole.plan->inputs.push_back(Above(Plan::kProject, {branch.plan}, 0));
    for (size_t i = 0; i < whole.scope.size(); ++i) {
      Exprs values;
      for (const Relation& branch : branches) values.push_back(branch.scope[i].value);
      const Builder builder = binding_.At(values.back()->offset);
      // Here a text in quotes is a string, whatever the other branches have.
      if (std::ranges::any_of(values, [](const ExprPtr& value) {
            return value->type->id() == arrow::Type::STRING;
          })) {
        for (ExprPtr& value : values) value = Expect(builder, value, arrow::utf8());
      }
      values = builder.Unify(std::move(values));
      if (values[0]->type->id() == arrow::Type::NA) {
        whole.scope[i].value = builder.Null(arrow::null());
        continue;
      }
      const ExprPtr& column = whole.scope[i].value =
          binding_.NewColumn(builder.Typed(values[0])->type, values[0]->offset);
      whole.plan->columns.insert(column->column);
      for (size_t branch = 0; branch < values.size(); ++branch) {
        whole.plan->inputs[branch]->computed.push_back(
            {column->column, builder.Typed(values[branch])});
        whole.plan->inputs[branch]->columns.insert(column->column);
      }
    }
    return whole;
  }

  Relation Values(const SelectSyntax& select) {
    Relation rows{Above(Plan::kValues, {}, select.offset)};
    const Scope nothing;
    for (size_t i = 0; i < select.values[0].size(); ++i) {
      Exprs values;
      const bool has_column = &select == binding_.inserted_values &&
                              i < binding_.inserted_columns.size() && binding_.inserted_columns[i];
      for (const auto& row : select.values) {
        ExprPtr& value = values.emplace_back(ScalarBinder{binding_, nothing}.Bind(row[i]));
        // Otherwise one row's number would make another's '007' a number too.
        if (has_column && !value->is_null()) {
          value = Assigned(binding_.At(row[i].offset), value, *binding_.inserted_columns[i],
                           /*is_exact=*/false);
        }
      }
      const Builder builder = binding_.At(values[0]->offset);
      values = builder.Unify(std::move(values));
      ScopeColumn& column = rows.scope.emplace_back("", Concat("col", i), values[0]);
      if (values[0]->type->id() == arrow::Type::NA) continue;
      for (ExprPtr& value : values) value = builder.Typed(value);
      column.value = binding_.NewColumn(values[0]->type, values[0]->offset);
      rows.plan->values[column.value->column] = builder.ColumnOf(values);
      rows.plan->columns.insert(column.value->column);
    }
    if (rows.plan->columns.empty()) {  // Rows need a column.
      const Builder builder = binding_.At(select.offset);
      const ColumnId id = binding_.NewColumn(arrow::utf8(), select.offset)->column;
      rows.plan->values[id] =
          builder.ColumnOf(Exprs(select.values.size(), builder.Null(arrow::utf8())));
      rows.plan->columns.insert(id);
    }
    return rows;
  }

  ExprPtr OrderValue(const Syntax& value, const Scope& selected, const ScalarBinder& otherwise) {
    const Builder builder = binding_.At(value.offset);
    std::optional<size_t> place = PlaceNamedBy(builder, value, selected.size());
    if (value.kind == Syntax::kColumn && value.path.size() == 1)
      place = FindColumn(builder, selected, "", value.path[0]);
    return place ? selected[*place].value : otherwise.Bind(value);
  }

  Relation Select(const SelectSyntax& select, const Definitions& definitions,
                  const std::vector<QuerySyntax::Order>& order_by, Exprs* order) {
    binding_.CountRelation(select.offset);
    Relation from = From(select.from, definitions);
    Subqueries subqueries{[&](const QuerySyntax& inner) { return Query(inner, definitions); }};
    if (select.where) {
      const ExprPtr where =
          ScalarBinder{binding_, from.scope, nullptr, &select.items, &subqueries}.BindCondition(
              *select.where);
      from.plan = Filtered(subqueries.JoinedTo(from.plan), where);
    }
    std::vector<Aggregate> aggregates;
    const ScalarBinder binder{binding_, from.scope, &aggregates, &select.items, &subqueries};
    Relation result{from.plan, Items(select, binder)};
    ExprPtr having = select.having ? binder.BindCondition(*select.having) : nullptr;
    for (const QuerySyntax::Order& item : order_by)
      order->push_back(OrderValue(item.value, result.scope, binder));
    result.plan = from.plan = subqueries.JoinedTo(from.plan);
    if (aggregates.empty() && select.group_by.empty() && !select.groups_by_all && !having)
      return result;

    std::vector<ExprPtr*> results;
    for (ScopeColumn& column : result.scope) results.push_back(&column.value);
    for (size_t i = 0; i < order_by.size(); ++i) results.push_back(&(*order)[i]);
    if (having) results.push_back(&having);
    result.plan =
        Group(from.plan, Groups(select, from, result.scope), std::move(aggregates), results);
    if (having) result.plan = Filtered(result.plan, having);
    return result;
  }

  Scope Items(const SelectSyntax& select, const ScalarBinder& binder) {
    Scope selected;
    for (const auto& [value, name, has_alias] : select.items) {
      if (value.kind != Syntax::kStar) {
        ScopeColumn& column = selected.emplace_back("", name, binder.Bind(value));
        column.is_computed = has_alias || value.kind != Syntax::kColumn;
        if (column.is_computed) continue;
        column.name = NameOfSelected(value.path.back(), select, binder.scope);
        column.table = value.path.size() > 1 ? value.path[0] : "";
        continue;
      }
      const size_t before = selected.size();
      for (const ScopeColumn& column : binder.scope) {
        if (!column.is_in_star ||
            (value.path.empty() ? column.needs_table : !IsSameName(column.table, value.path[0])))
          continue;
        selected.push_back({.table = column.table,
                            .name = column.name,
                            .value = binder.Use(column, value.offset),
                            .is_computed = column.is_computed});
      }
      binding_.Spend(value.offset, std::ssize(binder.scope));
      if (selected.size() == before) binding_.At(value.offset).Fail("FROM has no such table");
    }
    return selected;
  }

  Exprs Groups(const SelectSyntax& select, const Relation& from, const Scope& selected) {
    const auto has_aggregate = [&](const ExprPtr& value) {
      std::set<ColumnId> used;
      AddColumnsOf(*value, used);
      return !std::ranges::includes(from.plan->columns, used);
    };
    Exprs groups;
    for (const ScopeColumn& column : selected) {
      if (select.groups_by_all && !has_aggregate(column.value)) groups.push_back(column.value);
    }
    for (const Syntax& value : select.group_by) {
      const Builder builder = binding_.At(value.offset);
      const std::optional<size_t> place = PlaceNamedBy(builder, value, selected.size());
      groups.push_back(
          place ? selected[*place].value
                : ScalarBinder{binding_, from.scope, nullptr, &select.items}.Bind(value));
      if (has_aggregate(groups.back())) builder.Fail("GROUP BY cannot name an aggregate");
    }
    return groups;
  }

  // Changes `results` so that they are made of the groups and the aggregates.
  PlanPtr Group(const PlanPtr& input, const Exprs& groups, std::vector<Aggregate> aggregates,
                const std::vector<ExprPtr*>& results) {
    PlanPtr plan = Above(Plan::kAggregate, {input}, 0);
    std::map<uint64_t, ExprPtr> grouped;
    for (const ExprPtr& value : groups) {
      if (!grouped.contains(value->identity))
        grouped[value->identity] =
            Compute(binding_, *plan, binding_.At(value->offset).AsKey(value));
    }
    for (const Aggregate& aggregate : aggregates) plan->columns.insert(aggregate.result->column);
    plan->aggregates = std::move(aggregates);
    for (ExprPtr* result : results) {
      binding_.Spend((*result)->offset, (*result)->size);
      *result = Rewrite(*result, [&](const ExprPtr& part) -> ExprPtr {
        if (part->kind == Expr::kConstant) return part;
        if (grouped.contains(part->identity)) return grouped.at(part->identity);
        if (part->kind != Expr::kColumn || plan->columns.contains(part->column)) return nullptr;
        binding_.At(part->offset).Fail("this column must be in GROUP BY, or within an aggregate");
      });
    }
    return plan;
  }

  Relation From(const std::vector<FromItem>& items, const Definitions& definitions) {
    if (items.empty()) return {Above(Plan::kOneRow, {}, 0)};
    Relation all = Source(items[0], definitions);
    for (const FromItem& item : std::span(items).subspan(1)) {
      Relation next = Source(item, definitions);
      const bool is_taken = std::ranges::any_of(all.scope, [&](const ScopeColumn& column) {
        return IsSameName(column.table, item.alias);
      });
      if (is_taken && !item.alias.empty())
        binding_.At(item.table.offset).Fail("FROM has this name twice; give one another with AS");
      Exprs conditions = SharedColumns(item, all.scope, next.scope);
      std::ranges::move(next.scope, std::back_inserter(all.scope));
      if (item.on) conditions.push_back(ScalarBinder{binding_, all.scope}.BindCondition(*item.on));
      next.plan->offset = item.table.offset;
      next.plan->may_lack_keys = item.join == FromItem::kCross || HasUntypedColumn(all.scope);
      if (item.join == FromItem::kLeft || all.plan->kind != Plan::kInnerJoin) {
        all.plan = Above(item.join == FromItem::kLeft ? Plan::kLeftJoin : Plan::kInnerJoin,
                         {all.plan}, item.table.offset);
      }
      all.plan->inputs.push_back(next.plan);
      all.plan->columns.insert(next.plan->columns.begin(), next.plan->columns.end());
      std::ranges::move(conditions, std::back_inserter(all.plan->conditions));
    }
    return all;
  }

  Exprs SharedColumns(const FromItem& item, const Scope& left, Scope& right) {
    Exprs conditions;
    for (const auto& [name, offset] : item.shared_columns) {
      const Builder builder = binding_.At(offset);
      const std::optional<size_t> in_left = FindColumn(builder, left, "", name);
      const std::optional<size_t> in_right = FindColumn(builder, right, "", name);
      if (!in_left || !in_right) builder.Fail("both sides of the join must have this column");
      const ScalarBinder binder{binding_, left};
      conditions.push_back(
          Apply(builder, "=",
                {binder.Use(left[*in_left], offset), binder.Use(right[*in_right], offset)}));
      right[*in_right].needs_table = true;
    }
    return conditions;
  }

  void Rename(const std::vector<Name>& names, Scope& scope) const {
    if (names.size() > scope.size())
      binding_.At(names[scope.size()].offset).Fail("there are more names than columns");
    for (size_t i = 0; i < names.size(); ++i) scope[i].name = names[i].text;
  }

  Relation Table(const Name& name) {
    const Result<std::string> known = catalog_.find(name.text);
    if (!known.ok())
      OrThrow(known.status().WithMessage(
          ErrorAt(query_.sql, name.offset, known.status().message()).message()));
    const Result<std::shared_ptr<arrow::Schema>> schema = catalog_.columns_of(*known);
    OrThrow(schema.status());
    Relation table{Above(Plan::kScan, {}, name.offset)};
    table.plan->table = *query_.tables.insert(*known).first;
    table.scope = binding_.NewColumns(**schema, name.offset, table.plan->column_names);
    for (const auto& [id, column] : table.plan->column_names) table.plan->columns.insert(id);
    return table;
  }

  QueryPlan& query_;
  const Catalog& catalog_;
  Binding& binding_;
};

}  // namespace

PlanPtr Above(Plan::Kind kind, std::vector<PlanPtr> inputs, size_t offset) {
  auto plan =
      std::make_shared<Plan>(Plan{.kind = kind, .offset = offset, .inputs = std::move(inputs)});
  if (kind == Plan::kProject || kind == Plan::kAggregate) return plan;
  for (const PlanPtr& input : plan->inputs)
    plan->columns.insert(input->columns.begin(), input->columns.end());
  return plan;
}

PlanPtr Filtered(const PlanPtr& input, const ExprPtr& condition) {
  PlanPtr filter = Above(Plan::kFilter, {input}, condition->offset);
  filter->conditions = {condition};
  return filter;
}

ExprPtr Compute(Binding& binding, Plan& plan, const ExprPtr& value) {
  ExprPtr column = binding.NewColumn(value->type, value->offset);
  plan.computed.push_back({column->column, value});
  plan.columns.insert(column->column);
  return column;
}

void BindQuery(Binding& binding, const Catalog& catalog, const QuerySyntax& syntax) {
  QueryBinder(binding, catalog).BindWhole(syntax);
}

Relation BindSubquery(Binding& binding, const Catalog& catalog, const QuerySyntax& syntax) {
  return QueryBinder(binding, catalog).Query(syntax, nullptr);
}

Relation BindSource(Binding& binding, const Catalog& catalog, const FromItem& item) {
  return QueryBinder(binding, catalog).Source(item, nullptr);
}

}  // namespace weir::sql
