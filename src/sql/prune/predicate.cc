#include "sql/prune/predicate.h"

#include "sql/bind/scalar_binder.h"
#include "sql/functions/comparisons.h"

namespace weir::sql {
namespace {

Result<Predicate> BindFilter(const std::string& sql, const arrow::Schema& schema,
                             arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(Tokens tokens, Tokens::Of(sql));
  const Syntax syntax = ParseExpression(tokens);
  if (tokens.Peek().kind != Token::kEnd) tokens.Expected("a comparison, AND, OR or the end");
  QueryPlan query{.sql = sql};
  Binding binding(query, pool);
  Predicate::Names names;
  const Scope scope = binding.NewColumns(schema, 0, names);
  RefuseQuotedNames(binding, syntax);
  return Predicate(std::make_shared<std::string>(sql), names,
                   {ScalarBinder{binding, scope}.BindCondition(syntax)}, pool);
}

}  // namespace

Predicate::Predicate(std::shared_ptr<const std::string> sql, const Names& names,
                     const Exprs& conditions, arrow::MemoryPool* pool)
    : sql_(std::move(sql)), pool_(pool) {
  Exprs conjuncts;
  for (const ExprPtr& condition : conditions)
    AddConjuncts(OnStoredValues({*sql_, condition->offset, pool}, condition), conjuncts);
  if (conjuncts.empty()) return;
  // What is quick and cannot fail goes first, and spares the rest the rows that it rejects.
  std::ranges::stable_partition(conjuncts, &Expr::is_plain_test);
  condition_ = Conjunction(std::move(conjuncts));
  NotePaths(*condition_, names);
}

Result<Predicate> Predicate::Parse(const std::string& sql, const arrow::Schema& schema,
                                   arrow::MemoryPool* pool) {
  if (sql.empty()) return Predicate();
  return At("the filter", Guarded([&] { return BindFilter(sql, schema, pool); }));
}

Predicate Predicate::Within(const std::string& column, const std::vector<Value>& texts,
                            arrow::MemoryPool* pool) const {
  Names names = names_;
  const ColumnId id = names.empty() ? 0 : names.rbegin()->first + 1;
  names[id] = column;
  InList list({*sql_, 0, pool}, ColumnExpr(id, arrow::utf8()));
  for (const Value& text : texts) list.Add(Fit{text, true});
  Exprs conditions = {list.Finish()};
  if (condition_ != nullptr) conditions.push_back(condition_);
  return {sql_, names, conditions, pool};
}

void Predicate::NotePaths(const Expr& part, const Names& known) {
  std::string fields;
  const Expr* root = &part;
  for (; root->is_field(); root = root->operands[0].get()) fields.insert(0, root->name);
  if (root->kind == Expr::kColumn) {
    const std::string& name = names_[root->column] = known.at(root->column);
    tested_[paths_[part.identity] = name + fields] = part.type;
  } else {
    for (const ExprPtr& operand : root->operands) NotePaths(*operand, known);
  }
}

const std::string* Predicate::PathOf(const Expr& part) const {
  const auto found = paths_.find(part.identity);
  return found == paths_.end() ? nullptr : &found->second;
}

Result<Picks> Predicate::Select(const arrow::Schema& layout, const Chunk& rows, int64_t most_bytes,
                                arrow::MemoryPool* pool) const {
  WEIR_ASSERT(condition_ != nullptr);
  return Guarded([&]() -> Result<Picks> {
    Picks passing(pool);
    int64_t most_rows = may_fail() ? kFirstRows : RowCount(rows);
    for (int64_t first = 0, count = 0; first < RowCount(rows); first += count) {
      count = std::min(most_rows, RowCount(rows) - first);
      ColumnMap columns;
      for (const auto& [id, name] : names_)
        columns[id] = rows.at(layout.GetFieldIndex(name))->Slice(first, count);
      int64_t bytes = 0;
      Evaluator(*sql_, columns, count, pool, &bytes).Select(*condition_, passing, first);
      most_rows = RowsAfter(most_rows, count, bytes, most_bytes);
    }
    return passing;
  });
}

}  // namespace weir::sql
