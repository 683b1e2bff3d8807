#pragma once

#include "sql/bind/builder.h"

namespace weir::sql {

// Builds `tested IN (...)`. Constants become values of the tested type, exactly, and share one hash
// table, so a list costs no expression for each.
class InList {
 public:
  InList(const Builder& builder, ExprPtr tested) : builder_(builder), tested_(std::move(tested)) {}

  void Add(const ExprPtr& item);
  // Returns false, and adds nothing, if there is no fit.
  bool Add(std::optional<Fit> fit);
  ExprPtr Finish();

 private:
  Builder builder_;
  ExprPtr tested_;
  std::vector<Value> values_;
  Exprs other_tests_;
};

// The binder converts timestamps to microseconds in UTC, and fixed bytes to binary. Where the
// condition tests such a column against constants or one of its own type, this spares it that.
ExprPtr OnStoredValues(const Builder& builder, const ExprPtr& condition);

}  // namespace weir::sql
