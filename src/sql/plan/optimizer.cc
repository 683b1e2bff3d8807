#include "sql/functions/functions.h"
#include "sql/plan/plan.h"

namespace weir::sql {
namespace {

using ColumnSet = std::set<ColumnId>;

ColumnSet ColumnsOf(const Expr& value) {
  ColumnSet columns;
  AddColumnsOf(value, columns);
  return columns;
}

bool UsesOnly(const Expr& value, const ColumnSet& available) {
  return std::ranges::all_of(ColumnsOf(value),
                             [&](ColumnId column) { return available.contains(column); });
}

// Whether it fails for ordinary values, and so must not see rows that the SQL leaves out before it.
// Overflow does not count, or no arithmetic could filter the input of a join.
bool NeedsGuard(const Expr& value) {
  constexpr std::array kPartial = {"sqrt", "ln", "log10", "make_date"};
  const bool divides =
      (value.name == "/" || value.name == "%") && value.operands[1]->kind != Expr::kConstant;
  const bool parses = value.name == "cast" && arrow::is_binary_like(value.operands[0]->type->id());
  return divides || parses || std::ranges::count(kPartial, value.name) > 0 ||
         std::ranges::any_of(value.operands, [](const ExprPtr& each) { return NeedsGuard(*each); });
}

template <typename Test>
Exprs TakeIf(Exprs& conditions, const Test& test) {
  const auto taken =
      std::ranges::stable_partition(conditions, [&](const ExprPtr& each) { return !test(*each); });
  Exprs own(taken.begin(), taken.end());
  conditions.erase(taken.begin(), taken.end());
  return own;
}

// Removes and returns the conditions that use only these columns.
Exprs TakeThoseOf(const ColumnSet& available, Exprs& conditions) {
  return TakeIf(conditions, [&](const Expr& each) { return UsesOnly(each, available); });
}

// Removes and returns the conditions that use only these columns and may come before a join.
Exprs TakeEarly(const ColumnSet& available, Exprs& conditions) {
  return TakeIf(conditions,
                [&](const Expr& each) { return UsesOnly(each, available) && !NeedsGuard(each); });
}

PlanPtr WithFilter(const PlanPtr& input, Exprs conditions) {
  if (conditions.empty()) return input;
  return std::make_shared<Plan>(Plan{.kind = Plan::kFilter,
                                     .inputs = {input},
                                     .columns = input->columns,
                                     .conditions = std::move(conditions)});
}

// The two sides of an equality that has one side in each plan.
std::optional<std::array<ExprPtr, 2>> AsKeyPair(const Expr& condition, const Plan& left,
                                                const Plan& right) {
  const auto is_of = [](const ExprPtr& value, const Plan& side) {
    return !ColumnsOf(*value).empty() && UsesOnly(*value, side.columns);
  };
  for (size_t first = 0; condition.name == "=" && first < 2; ++first) {
    std::array sides = {condition.operands[first], condition.operands[1 - first]};
    if (is_of(sides[0], left) && is_of(sides[1], right)) return sides;
  }
  return std::nullopt;
}

class Optimizer {
 public:
  Optimizer(const QueryPlan& query, arrow::MemoryPool* pool) : query_(query), pool_(pool) {}

  // The plan for the rows of `plan` that meet the conditions. Inner ones stay first, as they may
  // guard.
  PlanPtr Place(const PlanPtr& plan, const Exprs& above) {
    Exprs conditions;
    for (const ExprPtr& own : std::exchange(plan->conditions, {})) AddConjuncts(own, conditions);
    if (plan->kind == Plan::kLeftJoin) return PlaceLeftJoin(plan, std::move(conditions), above);
    for (const ExprPtr& condition : above) AddConjuncts(condition, conditions);
    switch (plan->kind) {
      case Plan::kScan:
        plan->filter = Predicate(sql_, plan->column_names, conditions, pool_);
        return plan;
      case Plan::kFilter:
        return Place(plan->inputs[0], conditions);
      case Plan::kProject:
      case Plan::kAggregate:
        return PlaceThrough(plan, conditions);
      case Plan::kInnerJoin:
        return PlaceInnerJoin(*plan, std::move(conditions));
      case Plan::kMarkJoin:
        plan->inputs = {Place(plan->inputs[0], TakeEarly(plan->inputs[0]->columns, conditions)),
                        Place(plan->inputs[1], {})};
        return WithFilter(plan, std::move(conditions));
      case Plan::kUnion:
        for (PlanPtr& input : plan->inputs) input = Place(input, conditions);
        return plan;
      default:
        return WithFilter(plan, std::move(conditions));
    }
  }

 private:
  Builder At(size_t offset) const { return {query_.sql, offset, pool_}; }

  PlanPtr PlaceThrough(const PlanPtr& plan, const Exprs& conditions) {
    std::map<ColumnId, ExprPtr> values;
    ColumnSet computed;
    for (const auto& [column, value] : plan->computed)
      values[*computed.insert(column).first] = value;
    const bool has_one_row = plan->kind == Plan::kAggregate && values.empty();
    Exprs below;
    Exprs above;
    for (const ExprPtr& condition : conditions) {
      ExprPtr moved;
      if (!has_one_row && spare_parts_ >= condition->size && UsesOnly(*condition, computed) &&
          (above.empty() || !NeedsGuard(*condition))) {
        moved = Rewrite(condition, [&](const ExprPtr& part) {
          return part->kind == Expr::kColumn ? values.at(part->column) : nullptr;
        });
        spare_parts_ = IsTooLarge(*moved) ? 0 : spare_parts_ - moved->size;
      }
      moved&& spare_parts_ > 0 ? below.push_back(moved) : above.push_back(condition);
    }
    plan->inputs[0] = Place(plan->inputs[0], below);
    return WithFilter(plan, std::move(above));
  }

  // Joins the inputs in the order that they were written, as far as each has a key with those
  // before.
  PlanPtr PlaceInnerJoin(const Plan& plan, Exprs conditions) {
    std::vector<PlanPtr> waiting = plan.inputs;
    const auto take = [&](auto place) {
      const PlanPtr input = std::move(*place);
      waiting.erase(place);
      return Place(input, TakeEarly(input->columns, conditions));
    };
    PlanPtr joined = take(waiting.begin());
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(waiting, [&](const PlanPtr& input) {
        return std::ranges::any_of(conditions, [&](const ExprPtr& each) {
          return AsKeyPair(*each, *joined, *input).has_value();
        });
      });
      if (next == waiting.end()) next = std::ranges::find(waiting, true, &Plan::may_lack_keys);
      if (next == waiting.end()) FailForKeys(waiting[0]->offset);
      joined = Joined(Plan::kInnerJoin, joined, take(next), conditions);
      joined = WithFilter(joined, TakeEarly(joined->columns, conditions));
    }
    return WithFilter(joined, std::move(conditions));
  }

  PlanPtr PlaceLeftJoin(const PlanPtr& plan, Exprs on, const Exprs& given) {
    Exprs above;
    for (const ExprPtr& condition : given) AddConjuncts(condition, above);
    const PlanPtr left = Place(plan->inputs[0], TakeEarly(plan->inputs[0]->columns, above));
    const PlanPtr right = Place(plan->inputs[1], TakeThoseOf(plan->inputs[1]->columns, on));
    const PlanPtr join = Joined(Plan::kLeftJoin, left, right, on);
    if (join->keys[0].empty()) FailForKeys(plan->offset);
    if (Exprs of_left = TakeThoseOf(left->columns, on); !of_left.empty()) {
      // A left row that fails them gets a null key, and so no partner.
      const ExprPtr passes = Conjunction(std::move(of_left));
      const Builder builder = At(plan->offset);
      for (bool is_first = true; ExprPtr& key : join->keys[0]) {
        if (std::exchange(is_first, false) || NeedsGuard(*key))
          key = Apply(builder, "if", {passes, key, builder.Null(key->type)});
      }
    }
    if (!on.empty()) At(on[0]->offset).Fail("in a left join, only = may compare the two sides");
    return WithFilter(join, std::move(above));
  }

  // Takes its keys out of `conditions`.
  PlanPtr Joined(Plan::Kind kind, const PlanPtr& left, const PlanPtr& right,
                 Exprs& conditions) const {
    auto join = std::make_shared<Plan>(
        Plan{.kind = kind, .inputs = {left, right}, .columns = left->columns});
    join->columns.insert(right->columns.begin(), right->columns.end());
    std::erase_if(conditions, [&](const ExprPtr& condition) {
      const auto sides = AsKeyPair(*condition, *left, *right);
      for (size_t i = 0; sides && i < 2; ++i)
        join->keys[i].push_back(At(condition->offset).AsKey((*sides)[i]));
      return sides.has_value();
    });
    return join;
  }

  [[noreturn]] void FailForKeys(size_t offset) const {
    At(offset).Fail(
        "a join needs an equality between its sides, such as a.id = b.id; CROSS JOIN pairs all "
        "rows");
  }

  const QueryPlan& query_;
  arrow::MemoryPool* pool_;
  std::shared_ptr<const std::string> sql_ = std::make_shared<std::string>(query_.sql);
  int64_t spare_parts_ = kMaxExprSize;  // How much conditions may yet grow as they move.
};

void KeepOnly(Plan& plan, ColumnSet wanted) {
  std::erase_if(wanted, [&](ColumnId column) { return !plan.columns.contains(column); });
  plan.columns = wanted;
  if (plan.kind == Plan::kProject)
    std::erase_if(plan.computed,
                  [&](const Computed& each) { return !wanted.contains(each.column); });
  std::erase_if(plan.aggregates,
                [&](const Aggregate& each) { return !wanted.contains(each.result->column); });
  for (const Computed& each : plan.computed) AddColumnsOf(*each.value, wanted);
  for (const Aggregate& each : plan.aggregates) {
    if (each.argument != nullptr) AddColumnsOf(*each.argument, wanted);
  }
  for (const Exprs* values : {&plan.conditions, &plan.keys[0], &plan.keys[1]}) {
    for (const ExprPtr& value : *values) AddColumnsOf(*value, wanted);
  }
  std::erase_if(plan.column_names,
                [&](const auto& entry) { return !wanted.contains(entry.first); });
  for (const PlanPtr& input : plan.inputs) KeepOnly(*input, wanted);
}

}  // namespace

PlanPtr Optimize(const QueryPlan& query, const PlanPtr& root, std::set<ColumnId> wanted,
                 arrow::MemoryPool* pool) {
  PlanPtr placed = Optimizer(query, pool).Place(root, {});
  KeepOnly(*placed, std::move(wanted));
  return placed;
}

}  // namespace weir::sql
