#include "columns/row_codec.h"
#include "schema/table_schema.h"
#include "sql/bind/action_binder.h"
#include "sql/bind/query_binder.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

// Whether the value reads some of the columns, and no others.
bool IsMadeOf(const Expr& value, const std::set<ColumnId>& available) {
  std::set<ColumnId> used;
  AddColumnsOf(value, used);
  return !used.empty() && std::ranges::includes(available, used);
}

// Bytes that are equal for equal values, and for two nulls.
ExprPtr WithNullAsValue(const Builder& builder, const ExprPtr& value) {
  return builder.Call("null as value", arrow::binary(), {builder.AsKey(value)},
                      ForAllRows([](Operands in, int64_t rows, ColumnWriter& out) {
                        std::string bytes;
                        for (int64_t row = 0; row < rows; ++row, bytes.clear()) {
                          EncodeValue(in[0], row, bytes);
                          out.Text(bytes);
                        }
                      }));
}

class StatementBinder {
 public:
  StatementBinder(StatementPlan& plan, const Catalog& catalog, arrow::MemoryPool* pool)
      : plan_(plan),
        query_(plan.source),
        catalog_(catalog),
        pool_(pool),
        binding_(plan.source, pool),
        subqueries_{
            [this](const QuerySyntax& inner) { return BindSubquery(binding_, catalog_, inner); }} {}

  void Bind(const StatementSyntax& syntax, bool needs_sequences) {
    BindTable(syntax.table, needs_sequences);
    if (syntax.source && !syntax.on)
      NoteInsertedValues(*syntax.source->subquery, syntax.not_matched[0]);
    if (syntax.source) BindSourceRows(*syntax.source, syntax.table);
    if (syntax.on) return BindMerge(syntax, *syntax.on);
    if (syntax.source) {
      plan_.not_matched.actions = Actions(syntax.not_matched, source_);
      AddColumnsOf(plan_.not_matched.actions, needed_of_source_);
      return FinishSource();
    }
    Branch& all = plan_.not_matched_by_source;
    // WHERE comes first, so that SET sees only the rows that pass.
    ActionSyntax action = syntax.not_matched_by_source[0];
    all.rows = TableScan();
    if (const std::optional<Syntax> where = std::exchange(action.condition, std::nullopt)) {
      RefuseQuotedNames(binding_, *where);
      const ExprPtr condition = BinderOf(table_.scope).BindCondition(*where);
      all.rows = Filtered(subqueries_.JoinedTo(all.rows), condition);
    }
    all.actions = Actions({action}, table_.scope);
    Finish(all, plan_.address);
  }

 private:
  ScalarBinder BinderOf(const Scope& scope) {
    return {binding_, scope, nullptr, nullptr, &subqueries_};
  }
  PlanPtr TableScan() const { return std::make_shared<Plan>(*table_.plan); }
  ExprPtr ColumnNumbered(ColumnId id) const { return ColumnExpr(id, query_.types[id]); }

  PlanPtr Supplied(const char* name, std::set<ColumnId> columns) {
    return supplied_.emplace_back(std::make_shared<Plan>(
        Plan{.kind = Plan::kSupplied, .columns = std::move(columns), .table = name}));
  }

  void BindTable(const FromItem& item, bool needs_sequences) {
    table_ = BindSource(binding_, catalog_, item);
    plan_.table_columns = table_.plan->column_names;
    for (const char* name :
         {schema::kRecordKeyColumn, schema::kPartitionPathColumn, schema::kSequenceColumn}) {
      const auto column = std::ranges::find(table_.scope, name, &ScopeColumn::name);
      if (column == table_.scope.end())
        binding_.At(item.table.offset).Fail("a statement can change only a table");
      plan_.address.push_back(column->value->column);
    }
    if (!needs_sequences) plan_.address.pop_back();
  }

  void NoteInsertedValues(const QuerySyntax& rows, const ActionSyntax& insert) {
    if (insert.is_by_name || rows.selects.size() != 1) return;
    binding_.inserted_values = rows.selects.data();
    const auto note = [&](const ScopeColumn* column) {
      binding_.inserted_columns.push_back(
          column != nullptr ? arrow::field(column->name, column->value->type) : nullptr);
    };
    for (const Syntax& target : insert.targets) {
      const auto found = FindColumn(binding_.At(target.offset), table_.scope, "", target.path[0]);
      note(found && target.path.size() == 1 ? &table_.scope[*found] : nullptr);
    }
    for (const ScopeColumn& column : table_.scope) {
      if (insert.targets.empty() && column.is_in_star) note(&column);
    }
  }

  // A subquery may have an order and a limit here, since it is run as a query of its own.
  void BindSourceRows(const FromItem& item, const FromItem& table) {
    const Builder builder = binding_.At(item.table.offset);
    if (IsSameName(item.alias, table.alias))
      builder.Fail("the table has this name too; give the source another with AS");
    if (item.subquery) {
      BindQuery(binding_, catalog_, *item.subquery);
      for (const auto& [name, column, offset] : query_.outputs)
        source_.push_back({item.alias, name, ColumnExpr(column, query_.types[column], offset)});
      if (item.column_names.size() > source_.size())
        builder.Fail("there are more names than columns");
      for (size_t i = 0; i < item.column_names.size(); ++i)
        source_[i].name = item.column_names[i].text;
      // A parameter is planned as a bare NULL, and takes the type of the column that it is for.
      for (const auto& [column, value] : query_.root->computed) {
        const auto own = std::ranges::find(
            source_, column, [](const ScopeColumn& each) { return each.value->column; });
        if (own != source_.end() && value->is_null())
          own->value = ConstantExpr(nullptr, value->offset);
      }
    } else {
      Relation rows = BindSource(binding_, catalog_, item);
      query_.root = rows.plan;
      source_ = std::move(rows.scope);
      for (const ScopeColumn& column : source_) {
        if (!column.value->is_null()) query_.outputs.push_back({column.name, column.value->column});
      }
    }
    for (const QueryPlan::Output& output : query_.outputs) source_columns_.insert(output.column);
  }

  void FinishSource() {
    for (const PlanPtr& leaf : supplied_)
      needed_of_source_.insert(leaf->columns.begin(), leaf->columns.end());
    needed_of_source_.insert(query_.outputs[0].column);  // Rows need a column.
    std::erase_if(query_.outputs, [&](const QueryPlan::Output& output) {
      return !needed_of_source_.contains(output.column);
    });
    for (const QueryPlan::Order& order : query_.order_by) needed_of_source_.insert(order.column);
    query_.root = Optimize(query_, query_.root, needed_of_source_, pool_);
  }

  std::vector<Action> Actions(const std::vector<ActionSyntax>& all, const Scope& scope) {
    const ScalarBinder values = BinderOf(scope);
    std::vector<Action> actions;
    actions.reserve(all.size());
    for (const ActionSyntax& action : all)
      actions.push_back(ActionBinder{values, table_.scope, source_, plan_.equalities}.Bind(action));
    return actions;
  }

  void Finish(Branch& branch, const std::vector<ColumnId>& also) {
    std::set<ColumnId> wanted(also.begin(), also.end());
    AddColumnsOf(branch.actions, wanted);
    branch.rows = Optimize(query_, subqueries_.JoinedTo(branch.rows), std::move(wanted), pool_);
  }

  void AddCondition(const Syntax& node, const Scope& scope) {
    if (node.calls("and")) {
      for (const Syntax& operand : node.operands) AddCondition(operand, scope);
      return;
    }
    const ScalarBinder binder = BinderOf(scope);
    if (!node.calls("is not distinct from") || node.operands[1].is_literal())
      return AddConjuncts(binder.BindCondition(node), plan_.on);
    const Builder builder = binding_.At(node.offset);
    Exprs sides =
        builder.UnifyToCompare({binder.Bind(node.operands[0]), binder.Bind(node.operands[1])});
    for (ExprPtr& side : sides) side = WithNullAsValue(builder, side);
    AddConjuncts(Apply(builder, "=", sides), plan_.on);
  }

  // Returns whether the condition can be the key of a join.
  bool NoteEquality(const ExprPtr& condition) {
    for (size_t side = 0; condition->name == "=" && side < 2; ++side) {
      const ExprPtr& value = condition->operands[1 - side];
      const Expr* part = WithoutWidening(condition->operands[side]).get();
      if (!IsMadeOf(*part, table_.plan->columns) || !IsMadeOf(*value, source_columns_)) continue;
      std::string fields;
      for (; part->is_field(); part = part->operands[0].get()) fields.insert(0, part->name);
      if (part->kind == Expr::kColumn)
        plan_.equalities.insert(
            {plan_.table_columns.at(part->column) + fields, {condition, value}});
      return true;
    }
    return false;
  }

  // The rows that have no partner among the supplied ones.
  PlanPtr Unmatched(const PlanPtr& rows, const char* partners, const std::vector<ColumnId>& by) {
    PlanPtr join = Above(Plan::kMarkJoin, {rows}, 0);
    join->inputs.push_back(Supplied(partners, {by.begin(), by.end()}));
    for (const ColumnId id : by) join->keys[0].push_back(ColumnNumbered(id));
    join->keys[1] = join->keys[0];
    const ExprPtr mark = binding_.NewColumn(arrow::boolean(), 0);
    join->columns.insert(join->mark = mark->column);
    return Filtered(join, Apply(binding_.At(0), "not", {mark}));
  }

  void BindMerge(const StatementSyntax& syntax, const Syntax& on) {
    Scope both = table_.scope;
    both.insert(both.end(), source_.begin(), source_.end());
    AddCondition(on, both);
    bool has_key = false;
    Exprs of_table;
    std::set<ColumnId> used;
    for (const ExprPtr& condition : plan_.on) {
      has_key |= NoteEquality(condition);
      if (IsMadeOf(*condition, table_.plan->columns)) of_table.push_back(condition);
      AddColumnsOf(*condition, used);
    }
    const auto is_used = [&](ColumnId id) { return used.contains(id); };
    if (!has_key && std::ranges::any_of(table_.plan->columns, is_used) &&
        std::ranges::any_of(source_columns_, is_used) && !HasUntypedColumn(source_)) {
      binding_.At(on.offset).Fail(
          "ON needs an equality between the table and the source, such as t.id = s.id");
    }
    plan_.table_filter =
        Predicate(std::make_shared<std::string>(query_.sql), plan_.table_columns, of_table, pool_);

    plan_.source_row = binding_.NewColumn(arrow::binary(), 0)->column;
    std::set<ColumnId> numbered = source_columns_;
    numbered.insert(plan_.source_row);
    const PlanPtr join = Above(
        Plan::kInnerJoin, {TableScan(), Supplied(StatementPlan::kSource, numbered)}, on.offset);
    join->inputs[1]->may_lack_keys = true;
    plan_.pairs_have_subqueries = !subqueries_.joins.empty();
    plan_.matched.rows = Above(Plan::kFilter, {subqueries_.JoinedTo(join)}, on.offset);
    plan_.matched.rows->conditions = plan_.on;
    plan_.matched.actions = Actions(syntax.matched, both);
    plan_.pairs_have_subqueries |= !subqueries_.joins.empty();
    std::vector<ColumnId> of_pair = plan_.address;
    of_pair.push_back(plan_.source_row);
    Finish(plan_.matched, of_pair);

    if (!syntax.not_matched.empty()) {
      plan_.not_matched = {Unmatched(Supplied(StatementPlan::kSource, numbered),
                                     StatementPlan::kMatchedSources, {plan_.source_row}),
                           Actions(syntax.not_matched, source_)};
      plan_.pairs_have_subqueries |= !subqueries_.joins.empty();
      Finish(plan_.not_matched, {plan_.source_row});
    }
    if (!syntax.not_matched_by_source.empty()) BindBySource(syntax.not_matched_by_source);
    FinishSource();
  }

  void BindBySource(const std::vector<ActionSyntax>& actions) {
    Branch& branch = plan_.not_matched_by_source;
    branch = {TableScan(), Actions(actions, table_.scope)};
    // Conditions that cannot fail may come before the search for a partner, and so skip files.
    Exprs conditions = {binding_.At(0).Constant(Int128{0}, arrow::boolean())};
    for (const Action& action : branch.actions) conditions.push_back(action.condition);
    if (std::ranges::all_of(branch.actions, [&](const Action& action) {
          return action.condition != nullptr && action.condition->is_plain_test &&
                 IsMadeOf(*action.condition, table_.plan->columns);
        })) {
      branch.rows =
          Filtered(branch.rows, conditions.size() == 2 ? conditions[1]
                                                       : Apply(binding_.At(0), "or", conditions));
    }
    branch.rows = Unmatched(branch.rows, StatementPlan::kMatchedTargets, plan_.address);
    Finish(branch, plan_.address);
  }

  StatementPlan& plan_;
  QueryPlan& query_;
  const Catalog& catalog_;
  arrow::MemoryPool* pool_;
  Binding binding_;
  Subqueries subqueries_;
  Relation table_;
  Scope source_;
  std::set<ColumnId> source_columns_;
  std::set<ColumnId> needed_of_source_;
  std::vector<PlanPtr> supplied_;
};

}  // namespace

Result<StatementPlan> PlanStatement(const std::string& sql, const StatementSyntax& syntax,
                                    const Catalog& catalog, bool needs_sequences,
                                    arrow::MemoryPool* pool) {
  StatementPlan plan{.source = {.sql = sql}};
  ARROW_RETURN_NOT_OK(PlanWithCatalog(catalog, [&](const Catalog& watched) {
    StatementBinder(plan, watched, pool).Bind(syntax, needs_sequences);
  }));
  return plan;
}

}  // namespace weir::sql
