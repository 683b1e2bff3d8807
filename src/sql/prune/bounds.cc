#include "sql/prune/bounds.h"

#include <algorithm>

#include "sql/bind/builder.h"

namespace weir::sql {
namespace {

// What a condition may come to. Null needs no flag: NOT, AND and OR make neither true nor false out
// of it.
struct Outcomes {
  bool may_be_true = false;
  bool may_be_false = false;

  void operator|=(const Outcomes& other) {
    may_be_true |= other.may_be_true;
    may_be_false |= other.may_be_false;
  }
};
constexpr Outcomes kAnyOutcome{true, true};

bool IsSingle(const ValueRange& range) {
  return range.min && range.max && !Less(*range.min, *range.max);
}

Outcomes OfIn(const std::vector<Value>& values, const ValueRange& range) {
  const auto first =
      range.min ? std::ranges::lower_bound(values, *range.min, Less) : values.begin();
  const bool overlaps = first != values.end() && !(range.max && Less(*range.max, *first));
  return {overlaps, !overlaps || !IsSingle(range)};
}

// For a test of a column against constants, or a boolean column.
Outcomes OfRange(const Expr& test, const ValueRange& range) {
  if (test.name == "is null") return {false, true};
  if (test.name == "in") return OfIn(test.list->values, range);
  if (test.name == "like") {
    const auto& prefix = std::get<std::string>(test.list->values[0]);
    const bool all_below = range.max && std::get<std::string>(*range.max) < prefix;
    const bool all_above =
        range.min && std::get<std::string>(*range.min).substr(0, prefix.size()) > prefix;
    return {!all_below && !all_above, true};
  }
  if (test.name != "<") return OfIn({Int128{1}}, range);
  const bool is_first = test.operands[0]->kind != Expr::kConstant;
  const Value limit = FirstValueOf(*test.operands[is_first ? 1 : 0]->constant);
  if (is_first)
    return {!range.min || Less(*range.min, limit), !range.max || !Less(*range.max, limit)};
  return {!range.max || Less(limit, *range.max), !range.min || !Less(limit, *range.min)};
}

// The operand that a test compares with constants or tests for null. Otherwise the node itself.
ExprPtr SubjectOf(const ExprPtr& node) {
  const Expr& test = *node;
  if (test.list != nullptr || test.name == "is null") return test.operands[0];
  for (size_t i = 0; test.name == "<" && i < 2; ++i) {
    const Expr& limit = *test.operands[1 - i];
    if (limit.kind == Expr::kConstant && !limit.is_null()) return test.operands[i];
  }
  return node;
}

struct Reasoner {
  const Predicate& predicate;
  const KnownBounds& known;

  Outcomes Of(const ExprPtr& node) const {
    if (node->name == "not") {
      const Outcomes inner = Of(node->operands[0]);
      return {inner.may_be_false, inner.may_be_true};
    }
    if (node->kind == Expr::kAnd || node->kind == Expr::kOr) {
      const auto decides =
          node->kind == Expr::kOr ? &Outcomes::may_be_true : &Outcomes::may_be_false;
      const auto other = node->kind == Expr::kOr ? &Outcomes::may_be_false : &Outcomes::may_be_true;
      Outcomes all;
      all.*other = true;
      for (const ExprPtr& operand : node->operands) {
        const Outcomes one = Of(operand);
        all.*decides |= one.*decides;
        all.*other &= one.*other;
      }
      return all;
    }
    const Bounds* bounds = BoundsOf(*SubjectOf(node));
    if (bounds == nullptr) return ByTrying(node);
    Outcomes any{.may_be_true = node->name == "is null" && bounds->may_be_null};
    for (const ValueRange& range : bounds->ranges) any |= OfRange(*node, range);
    return node->name == "like" && any.may_be_true ? ByTrying(node) : any;
  }

  const Bounds* BoundsOf(const Expr& part) const {
    const std::string* path = predicate.PathOf(part);
    const auto found = path != nullptr ? known.find(*path) : known.end();
    return found == known.end() ? nullptr : &found->second;
  }

  const Expr* FirstColumnOf(const Expr& part) const {
    if (predicate.PathOf(part) != nullptr) return &part;
    for (const ExprPtr& operand : part.operands) {
      if (const Expr* column = FirstColumnOf(*operand)) return column;
    }
    return nullptr;
  }

  // Evaluates any condition, if each of its columns can hold only single values, as in a partition.
  // Floats cannot be tried, since a range from 0 to 0 also holds -0. A failure is left to the rows.
  Outcomes ByTrying(const ExprPtr& node, int columns_left = 4) const {
    const Expr* column = FirstColumnOf(*node);
    const auto tried = Guarded([&]() -> Result<Outcomes> {
      if (column == nullptr) {
        const ColumnPtr truth = Evaluator("", {}, 1, predicate.pool()).Evaluate(*node);
        if (truth->GetNullCount() > 0) return Outcomes();
        const bool is_true = ColumnValues(*truth).Exact(0) != 0;
        return Outcomes{is_true, !is_true};
      }
      const Bounds* bounds = BoundsOf(*column);
      if (columns_left == 0 || bounds == nullptr || arrow::is_floating(column->type->id()) ||
          !std::ranges::all_of(bounds->ranges, IsSingle)) {
        return kAnyOutcome;
      }
      Outcomes any;
      const auto put = [&](const ExprPtr& value) {
        const auto replace = [&](const ExprPtr& part) {
          return part->identity == column->identity ? value : nullptr;
        };
        any |= ByTrying(Rewrite(node, replace), columns_left - 1);
      };
      const Builder builder("", 0, predicate.pool());
      if (bounds->may_be_null) put(builder.Null(column->type));
      for (const ValueRange& range : bounds->ranges) {
        if (range.min) put(builder.Constant(*range.min, column->type));
      }
      return any;
    });
    return tried.ValueOr(kAnyOutcome);
  }
};

std::optional<FixedValues> FixedBy(const ExprPtr& test, const Predicate& predicate,
                                   const std::string& path) {
  const Expr& node = *test;
  if (const std::string* own = predicate.PathOf(*SubjectOf(test)); own != nullptr && *own == path) {
    if (node.name == "in") return FixedValues{node.list->values};
    if (node.name == "is null") return FixedValues{.has_null = true};
    if (predicate.PathOf(node) != nullptr) return FixedValues{{Int128{1}}};
  }
  if (node.kind == Expr::kConstant && !node.is_true()) return FixedValues();
  if (node.kind != Expr::kAnd && node.kind != Expr::kOr) return std::nullopt;
  std::optional<FixedValues> fixed;
  for (const ExprPtr& operand : node.operands) {
    std::optional<FixedValues> more = FixedBy(operand, predicate, path);
    if (!more && node.kind == Expr::kOr) return std::nullopt;
    if (!more) continue;
    if (fixed && node.kind == Expr::kOr) {
      std::ranges::move(more->values, std::back_inserter(fixed->values));
      fixed->has_null |= more->has_null;
    } else if (!fixed || more->values.size() < fixed->values.size()) {
      fixed = std::move(more);
    }
  }
  return fixed;
}

}  // namespace

bool MayHold(const Predicate& predicate, const KnownBounds& known) {
  return predicate.condition() == nullptr ||
         Reasoner{predicate, known}.Of(predicate.condition()).may_be_true;
}

std::optional<FixedValues> FixedValuesOf(const Predicate& predicate, const std::string& path) {
  return predicate.condition() ? FixedBy(predicate.condition(), predicate, path) : std::nullopt;
}

}  // namespace weir::sql
