#include "sql/prune/bounds.h"

#include <algorithm>

#include "sql/prune/evaluate.h"

namespace weir::sql {
namespace {

// What a predicate may come to. Null needs no flag: no operator makes true or false out of it.
struct Outcomes {
  bool may_be_true = false;
  bool may_be_false = false;
};

bool IsSingle(const ValueRange& range) {
  return range.min && range.max && !Less(*range.min, *range.max);
}

Outcomes OfIn(const std::vector<Value>& values, const ValueRange& range) {
  const auto first =
      range.min ? std::ranges::lower_bound(values, *range.min, Less) : values.begin();
  const bool overlaps = first != values.end() && !(range.max && Less(*range.max, *first));
  return {overlaps, !overlaps || !IsSingle(range)};
}

Outcomes OfLike(const Predicate& like, const ValueRange& range) {
  if (range.min && IsSingle(range)) {
    const Result<bool> matches = MatchesPattern(like, std::get<std::string>(*range.min));
    return {matches.ValueOr(true), !matches.ValueOr(false)};
  }
  const auto& prefix = std::get<std::string>(like.values[1]);
  const bool all_below = range.max && std::get<std::string>(*range.max) < prefix;
  const bool all_above =
      range.min && std::get<std::string>(*range.min).substr(0, prefix.size()) > prefix;
  return {!all_below && !all_above, true};
}

Outcomes OfRange(const Predicate& test, const ValueRange& range) {
  if (test.kind == Predicate::kIsNull) return {false, true};
  if (test.kind == Predicate::kIn) return OfIn(test.values, range);
  if (test.kind == Predicate::kLike) return OfLike(test, range);
  const auto holds = [&](const Value& value) {
    return test.kind == Predicate::kLess ? Less(value, test.values[0])
                                         : !Less(test.values[0], value);
  };
  return {!range.min || holds(*range.min), !range.max || !holds(*range.max)};
}

Outcomes OutcomesOf(const Predicate& node, const KnownBounds& known) {
  if (node.kind == Predicate::kNot) {
    const Outcomes inner = OutcomesOf(node.operands[0], known);
    return {inner.may_be_false, inner.may_be_true};
  }
  if (node.kind == Predicate::kAnd || node.kind == Predicate::kOr) {
    const bool is_and = node.kind == Predicate::kAnd;
    Outcomes all{is_and, !is_and};
    for (const Predicate& operand : node.operands) {
      const Outcomes one = OutcomesOf(operand, known);
      all =
          is_and
              ? Outcomes{all.may_be_true && one.may_be_true, all.may_be_false || one.may_be_false}
              : Outcomes{all.may_be_true || one.may_be_true, all.may_be_false && one.may_be_false};
    }
    return all;
  }
  if (node.columns.empty()) return {node.kind == Predicate::kTrue, node.kind == Predicate::kFalse};
  const auto bounds = known.find(node.columns[0].path);
  if (node.columns.size() > 1 || bounds == known.end()) return {true, true};
  Outcomes any{.may_be_true = node.kind == Predicate::kIsNull && bounds->second.may_be_null};
  for (const ValueRange& range : bounds->second.ranges) {
    const Outcomes one = OfRange(node, range);
    any = {any.may_be_true || one.may_be_true, any.may_be_false || one.may_be_false};
  }
  return any;
}

}  // namespace

bool MayHold(const Predicate& predicate, const KnownBounds& known) {
  return OutcomesOf(predicate, known).may_be_true;
}

std::optional<FixedValues> FixedValuesOf(const Predicate& predicate, const std::string& path) {
  const bool is_own = !predicate.columns.empty() && predicate.columns[0].path == path;
  if (is_own && predicate.kind == Predicate::kIn) return FixedValues{predicate.values};
  if (is_own && predicate.kind == Predicate::kIsNull) return FixedValues{.has_null = true};
  if (predicate.kind == Predicate::kNull || predicate.kind == Predicate::kFalse)
    return FixedValues();
  if (predicate.kind != Predicate::kAnd && predicate.kind != Predicate::kOr) return std::nullopt;
  std::optional<FixedValues> fixed;
  for (const Predicate& operand : predicate.operands) {
    std::optional<FixedValues> more = FixedValuesOf(operand, path);
    if (!more && predicate.kind == Predicate::kOr) return std::nullopt;
    if (!more) continue;
    if (fixed && predicate.kind == Predicate::kOr) {
      std::ranges::move(more->values, std::back_inserter(fixed->values));
      fixed->has_null |= more->has_null;
    } else if (!fixed || more->values.size() < fixed->values.size()) {
      fixed = std::move(more);
    }
  }
  return fixed;
}

}  // namespace weir::sql
