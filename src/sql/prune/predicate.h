#pragma once

#include "sql/functions/evaluator.h"

namespace weir::sql {

// A condition on the rows of one table: a filter, or what a query asks of a scan. Immutable.
class Predicate {
 public:
  using Names = std::map<ColumnId, std::string>;

  // All rows pass.
  Predicate() = default;
  // Rows must meet all the conditions, whose offsets are in `sql`. The pool must outlive this.
  Predicate(std::shared_ptr<const std::string> sql, const Names& names, const Exprs& conditions,
            arrow::MemoryPool* pool);
  // Binds a filter as a query's WHERE is bound. An empty one passes all rows.
  static Result<Predicate> Parse(const std::string& sql, const arrow::Schema& schema,
                                 arrow::MemoryPool* pool);

  // Only for rows whose string column has one of the texts. No other row can make it fail.
  Predicate Within(const std::string& column, const std::vector<Value>& texts,
                   arrow::MemoryPool* pool) const;

  // Null if all rows pass.
  const ExprPtr& condition() const { return condition_; }
  bool may_fail() const { return condition_ != nullptr && !condition_->is_plain_test; }
  arrow::MemoryPool* pool() const { return pool_; }
  // The columns that it reads.
  const Names& names() const { return names_; }
  // The columns and fields that it reads, by their dotted paths.
  const std::map<std::string, TypePtr>& tested() const { return tested_; }
  // Null unless the part is one of those columns and fields.
  const std::string* PathOf(const Expr& part) const;

  // The rows that pass. What it computes at a time is about `most_bytes`.
  Result<Picks> Select(const arrow::Schema& layout, const Chunk& rows, int64_t most_bytes,
                       arrow::MemoryPool* pool) const;

 private:
  void NotePaths(const Expr& part, const Names& known);

  std::shared_ptr<const std::string> sql_ = std::make_shared<std::string>();
  arrow::MemoryPool* pool_ = nullptr;
  ExprPtr condition_;
  Names names_;
  std::map<std::string, TypePtr> tested_;
  std::map<uint64_t, std::string> paths_;  // By the identity of an expression.
};

}  // namespace weir::sql
