#include "sql/bind/action_binder.h"

#include "base/text.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"
#include "sql/bind/assignments.h"

namespace weir::sql {
namespace {

bool IsDataColumn(const ScopeColumn& column) {
  return !column.is_any && !schema::IsMetaColumn(column.name);
}

}  // namespace

ExprPtr WithoutWidening(const ExprPtr& value) {
  if (value->name != "cast") return value;
  const arrow::DataType& from = *value->operands[0]->type;
  const arrow::DataType& to = *value->type;
  const bool widens = IsExactNumber(from) && IsExactNumber(to)
                          ? FractionDigitsOf(from) <= FractionDigitsOf(to)
                          : from.id() == arrow::Type::TIMESTAMP && to.id() == from.id();
  return widens ? WithoutWidening(value->operands[0]) : value;
}

ActionBinder::Assignment ActionBinder::TargetOf(const Syntax& target) const {
  const Builder builder = values.binding.At(target.offset);
  const std::vector<std::string>& path = target.path;
  std::optional<size_t> found =
      path.size() > 1 ? FindColumn(builder, table, path[0], path[1]) : std::nullopt;
  const int used = found ? 2 : 1;
  if (!found) found = FindColumn(builder, table, "", path[0]);
  if (found && IsDataColumn(table[*found]))
    return {*found, {path.begin() + used, path.end()}, target.offset};
  std::vector<std::string> names;
  for (const ScopeColumn& column : table) {
    if (column.is_in_star) names.push_back(column.name);
  }
  builder.Fail(Concat("the table has no column ", Quoted(path.back()),
                      DidYouMean(path.back(), names), " to give a value to; its columns are ",
                      Join(names, ", ")));
}

// A source may have fewer columns than the table. Only if it has all may it also have others, since
// those could otherwise be meant for the missing ones.
std::vector<ActionBinder::Assignment> ActionBinder::ByName(const ActionSyntax& syntax,
                                                           bool allows_others) const {
  const size_t offset = syntax.offset;
  const Builder builder = values.binding.At(offset);
  std::vector<Assignment> assignments;
  std::vector<std::string> others;
  std::set<size_t> given;
  std::set<size_t> excepted;  // Of the source.
  for (const Syntax& name : syntax.exceptions) {
    if (name.path.size() > 1) values.binding.At(name.offset).Fail("EXCEPT takes plain columns");
    const std::optional<size_t> own = FindColumn(builder, source, "", name.path[0]);
    if (own) excepted.insert(*own);
    if (!own || FindColumn(builder, table, "", name.path[0])) given.insert(TargetOf(name).column);
  }
  for (size_t place = 0; const ScopeColumn& column : source) {
    if (excepted.contains(place++) || !column.is_in_star) continue;
    const std::optional<size_t> found = FindColumn(builder, table, "", column.name);
    if (found && table[*found].is_in_star) {
      assignments.push_back({*found, {}, offset, values.Use(column, offset)});
      given.insert(*found);
    } else {
      others.push_back(column.name);
    }
  }
  std::vector<std::string> missing;
  for (size_t i = 0; i < table.size(); ++i) {
    if (table[i].is_in_star && !given.contains(i)) missing.push_back(table[i].name);
  }
  if (others.empty() || (allows_others && missing.empty())) return assignments;
  builder.Fail(Concat("the source has ", Join(others, ", "), ", which the table lacks",
                      missing.empty() ? "" : ", and lacks " + Join(missing, ", "),
                      "; name each column that gets a value"));
}

std::vector<ActionBinder::Assignment> ActionBinder::InOrder(const ActionSyntax& syntax) const {
  std::vector<Assignment> assignments;
  assignments.reserve(syntax.targets.size());
  for (const Syntax& target : syntax.targets) assignments.push_back(TargetOf(target));
  for (size_t i = 0; syntax.targets.empty() && i < table.size(); ++i) {
    if (table[i].is_in_star) assignments.push_back({i, {}, syntax.offset});
  }
  Exprs given;
  for (const Syntax& value : syntax.values) given.push_back(values.Bind(value));
  for (size_t i = 0; syntax.values.empty() && i < source.size(); ++i) {
    if (source[i].is_in_star) given.push_back(values.Use(source[i], source[i].value->offset));
  }
  if (given.size() != assignments.size()) {
    std::vector<std::string> names;
    names.reserve(assignments.size());
    for (const Assignment& each : assignments) names.push_back(table[each.column].name);
    values.binding.At(syntax.offset)
        .Fail(Concat("each row has ", given.size(), given.size() == 1 ? " value" : " values",
                     " for ", Join(names, ", "),
                     "; list in brackets just the columns that get values"));
  }
  for (size_t i = 0; i < given.size(); ++i) {
    assignments[i].value = given[i];
    const size_t place = syntax.values.empty() ? given[i]->offset : syntax.values[i].offset;
    if (assignments[i].fields.empty() && (!syntax.values.empty() || given[i]->is_null())) {
      values.binding.SuggestType({Syntax::kNull, place}, table[assignments[i].column].value->type);
    }
  }
  return assignments;
}

Action ActionBinder::Bind(const ActionSyntax& syntax) const {
  Action action{.verb = syntax.verb};
  if (syntax.condition) action.condition = values.BindCondition(*syntax.condition);
  if (syntax.verb != Verb::kUpdate && syntax.verb != Verb::kInsert) return action;
  for (const ScopeColumn& column : table) {
    if (syntax.verb == Verb::kUpdate && IsDataColumn(column))
      action.values[column.name] = column.value;
  }
  std::set<std::string> paths;
  const bool is_merge = !source.empty() && !source[0].table.empty();
  for (const auto& [place, fields, offset, value] :
       syntax.is_by_name ? ByName(syntax, is_merge) : InOrder(syntax)) {
    const Builder builder = values.binding.At(offset);
    const std::string& name = table[place].name;
    const TypePtr& type = table[place].value->type;
    const std::string path = ToLower(name + "." + Join(fields, ".") + (fields.empty() ? "" : "."));
    const auto next = paths.lower_bound(path);
    if ((next != paths.end() && next->starts_with(path)) ||
        (next != paths.begin() && path.starts_with(*std::prev(next))))
      builder.Fail(Concat("the column ", name, " gets two values; leave one out"));
    paths.insert(path);
    if (syntax.is_by_name) action.taken_by_name.insert(name);

    ExprPtr& stored = action.values[name];
    stored = fields.empty()
                 ? Assigned(builder, value, {name, type}, syntax.is_by_name)
                 : WithField(builder, stored ? stored : builder.Null(type), fields, value);
    const auto known = equalities.find(name);
    if (known == equalities.end() ||
        WithoutWidening(known->second.value)->identity != WithoutWidening(value)->identity)
      action.changed.insert(name);
  }
  return action;
}

void AddColumnsOf(std::span<const Action> actions, std::set<ColumnId>& columns) {
  for (const Action& action : actions) {
    if (action.condition != nullptr) AddColumnsOf(*action.condition, columns);
    for (const auto& [name, value] : action.values) AddColumnsOf(*value, columns);
  }
}

}  // namespace weir::sql
