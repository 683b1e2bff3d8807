#include "sql/bind/scalar_binder.h"

#include <arrow/array/array_nested.h>
#include <arrow/util/key_value_metadata.h>

#include "base/text.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"
#include "sql/functions/comparisons.h"
#include "sql/functions/functions.h"
#include "sql/parse/type_names.h"

namespace weir::sql {
namespace {

ExprPtr Spelled(const Builder& builder, const std::string& text, const TypePtr& type) {
  Expr literal = *builder.Cast(builder.Text(text), type);
  literal.spelling = text;
  return Seal(std::move(literal));
}

ExprPtr BindLiteral(const Builder& builder, const Syntax& node) {
  switch (node.kind) {
    case Syntax::kNull:
      return builder.Null(arrow::null());
    case Syntax::kBoolean:
      return builder.Constant(Int128{node.text == "true" ? 1 : 0}, arrow::boolean());
    case Syntax::kNumber:
      return Spelled(builder, node.text, TypeOfNumber(node.text));
    case Syntax::kDate:
      return builder.Cast(builder.Text(node.text), arrow::date32());
    case Syntax::kTimestamp:
      return Spelled(builder, node.text, TimestampType());
    case Syntax::kBytes:
      return builder.Constant(node.text, arrow::binary());
    default:
      return builder.Text(node.text);
  }
}

// What the files have may be in milliseconds, or without a zone.
ExprPtr InUsualType(const Builder& builder, const ExprPtr& value) {
  if (value->type->id() == arrow::Type::FIXED_SIZE_BINARY)
    return builder.Cast(value, arrow::binary());
  return value->type->id() == arrow::Type::TIMESTAMP ? builder.Cast(value, TimestampType()) : value;
}

bool Has(Syntax::Kind kind, const Syntax& node) {
  return node.kind == kind || std::ranges::any_of(node.operands, std::bind_front(Has, kind));
}

[[noreturn]] void FailForName(const Builder& builder, const Scope& scope,
                              const std::vector<std::string>& path) {
  constexpr size_t kMostNames = 40;
  const auto is_of_table = [&](const ScopeColumn& column) {
    return path.size() > 1 && IsSameName(column.table, path[0]);
  };
  const bool has_table = std::ranges::any_of(scope, is_of_table);
  std::vector<std::string> names;
  for (const ScopeColumn& column : scope) {
    if (!has_table || is_of_table(column))
      names.push_back(path.size() > 1 && !column.table.empty()
                          ? Concat(column.table, ".", column.name)
                          : column.name);
  }
  const std::string typed = Join(path, ".");
  const std::string hint = DidYouMean(typed, names);
  std::erase_if(names,
                [](const std::string& name) { return name.find("_hoodie_") != std::string::npos; });
  if (names.size() > kMostNames) {
    names.resize(kMostNames);
    names.emplace_back("...");
  }
  builder.Fail(Concat("there is no column ", Quoted(typed), hint, "; a text goes in single quotes",
                      names.empty() ? "" : ", and the columns are ", Join(names, ", ")));
}

std::optional<size_t> FindColumnBy(const Builder& builder, const Scope& scope,
                                   std::string_view table,
                                   const std::function<bool(const ScopeColumn&)>& has_name) {
  std::optional<size_t> found;
  for (size_t i = 0; i < scope.size(); ++i) {
    if ((table.empty() ? scope[i].needs_table : !IsSameName(scope[i].table, table)) ||
        !has_name(scope[i]))
      continue;
    if (found && scope[*found].table == scope[i].table)
      builder.Fail("two columns have this name; rename one with AS");
    if (found)
      builder.Fail(Concat("this may be ", scope[*found].table, ".", scope[*found].name, " or ",
                          scope[i].table, ".", scope[i].name, "; say which"));
    found = i;
  }
  return found;
}

}  // namespace

ExprPtr FieldOf(const Builder& builder, const ExprPtr& parent, const std::string& name) {
  const bool has_fields = parent->type->id() == arrow::Type::STRUCT;
  const auto names = arrow::Schema(parent->type->fields()).field_names();
  const int index = has_fields ? schema::NameIndex(names).Find(name) : -1;
  if (index < 0)
    builder.Fail(Concat(*parent->type, " has no field ", Quoted(name), DidYouMean(name, names)));
  const auto kernel = [index](const Chunk& in, int64_t, const TypePtr&, arrow::MemoryPool* pool) {
    return OrThrow(arrow::StructArray(in[0]).GetFlattenedField(index, pool))->data();
  };
  return builder.Call("." + names[index], parent->type->field(index)->type(), {parent}, kernel);
}

void RefuseQuotedNames(const Binding& binding, const Syntax& node) {
  if (node.calls("and") || node.calls("or") || node.calls("not")) {
    for (const Syntax& operand : node.operands) RefuseQuotedNames(binding, operand);
  } else if (Has(Syntax::kString, node) && !Has(Syntax::kColumn, node) &&
             !Has(Syntax::kInQuery, node)) {
    binding.At(node.offset).Fail("this compares no column; a name goes bare or in double quotes");
  }
}

bool IsSameName(std::string_view left, std::string_view right) {
  return left.size() == right.size() && (left == right || ToLower(left) == ToLower(right));
}

std::optional<size_t> FindColumn(const Builder& builder, const Scope& scope, std::string_view table,
                                 std::string_view name) {
  // Of a table's columns that differ only in case, the one that is spelled so.
  const auto found = FindColumnBy(builder, scope, table, [&](const ScopeColumn& column) {
    return IsSameName(column.name, name) &&
           (column.name == name || std::ranges::none_of(scope, [&](const ScopeColumn& other) {
              return other.name == name && other.table == column.table;
            }));
  });
  if (found) return found;
  return FindColumnBy(builder, scope, table, [&](const ScopeColumn& column) {
    return !column.is_computed && schema::IsSameName(column.name, name);
  });
}

ExprPtr Binding::NewColumn(const TypePtr& type, size_t offset) {
  Spend(offset);
  query_.types.push_back(type);
  return ColumnExpr(static_cast<ColumnId>(query_.types.size() - 1), type, offset);
}

Scope Binding::NewColumns(const arrow::Schema& table, size_t offset, Predicate::Names& names) {
  Scope scope;
  for (const auto& field : table.fields()) {
    const std::string& name = field->name();
    const bool is_hidden = name == schema::kViewKeyColumn || name == schema::kIsDeletedColumn ||
                           std::ranges::count(schema::kMetaColumns, name) > 0;
    const bool is_null = field->type()->id() == arrow::Type::NA;
    scope.push_back(
        {.name = name,
         .value = is_null ? At(offset).Null(arrow::null()) : NewColumn(field->type(), offset),
         .is_in_star = !is_hidden});
    if (!is_null) names[scope.back().value->column] = name;
  }
  if (table.HasMetadata() && table.metadata()->Contains(Catalog::kHasAnyColumn))
    scope.push_back({.value = At(offset).Null(arrow::null()), .is_in_star = false, .is_any = true});
  return scope;
}

void Binding::Spend(size_t offset, int64_t steps) {
  constexpr int64_t kMostSteps = 200'000;
  steps_ += steps;
  if (steps_ > kMostSteps)
    At(offset).Fail("the query is too large: written out, it has more than 200,000 parts");
}

// Each use of a WITH query counts. Running a plan takes stack for each step.
void Binding::CountRelation(size_t offset) {
  constexpr int kMostSelectsAndTables = 200;
  if (++relations_ <= kMostSelectsAndTables) return;
  At(offset).Fail(Concat("a query may have ", kMostSelectsAndTables,
                         " SELECTs and tables, with each use of a WITH query counted"));
}

PlanPtr Subqueries::JoinedTo(PlanPtr rows) {
  for (const PlanPtr& join : std::exchange(joins, {})) {
    join->columns = rows->columns;
    join->columns.insert(join->mark);
    join->inputs[0] = std::exchange(rows, join);
  }
  return rows;
}

ExprPtr ScalarBinder::Bind(const Syntax& node) const {
  binding.Spend(node.offset);
  const Builder builder = binding.At(node.offset);
  if (node.is_literal()) return BindLiteral(builder, node);
  if (node.kind == Syntax::kColumn) return BindColumn(node);
  if (node.kind == Syntax::kStar) builder.Fail("* can be only in SELECT or count(*)");
  if (node.kind == Syntax::kInterval)
    builder.Fail("an interval can only be added to a date or timestamp, or taken from one");
  if (node.calls("in")) return BindIn(node);
  if (node.kind == Syntax::kInQuery) return BindInQuery(node);
  if (node.kind != Syntax::kCast) return BindCall(node);
  const auto to = ParseType("", node.text);
  if (!to.ok()) builder.Fail(to.status().message());
  if ((*to)->HasMetadata() && (*to)->metadata()->Get(kDeclaredDigitsKey).ValueOr("") != "6")
    builder.Fail("a cast keeps the microseconds of a time; write TIMESTAMP");
  binding.SuggestType(node.operands[0], (*to)->type());
  return builder.Cast(Bind(node.operands[0]), (*to)->type());
}

// The numbers and texts of a list go straight into it, so that it may be as long as the SQL.
ExprPtr ScalarBinder::BindIn(const Syntax& node) const {
  binding.Spend(node.offset, std::ssize(node.operands) / 8);
  const ExprPtr tested = Bind(node.operands[0]);
  InList list(binding.At(node.offset), tested);
  for (const Syntax& item : std::span(node.operands).subspan(1)) {
    const bool is_plain =
        item.kind == Syntax::kString || (item.kind == Syntax::kNumber && IsNumber(*tested->type));
    if (is_plain && list.Add(FitText(item.text, *tested->type))) continue;
    const ExprPtr bound = Bind(item);
    binding.SuggestType(item, tested->type);
    binding.SuggestType(node.operands[0], bound->type);
    list.Add(bound);
  }
  return list.Finish();
}

ExprPtr ScalarBinder::BindInQuery(const Syntax& node) const {
  const Builder builder = binding.At(node.offset);
  if (subqueries == nullptr) {
    builder.Fail(
        "IN can have a subquery only in the WHERE or SELECT of a query, or in a statement");
  }
  const ExprPtr tested =
      ScalarBinder{binding, scope, nullptr, aliases, subqueries}.Bind(node.operands[0]);
  const Scope* const outer = std::exchange(binding.outer_scope, &scope);
  const Relation values = subqueries->bind(*node.subquery);
  binding.outer_scope = outer;
  if (values.scope.size() != 1) builder.Fail("the subquery after IN must select one column");
  const Exprs sides = builder.UnifyToCompare({tested, values.scope[0].value});
  ExprPtr mark = binding.NewColumn(arrow::boolean(), node.offset);
  subqueries->joins.push_back(std::make_shared<Plan>(
      Plan{.kind = Plan::kMarkJoin,
           .offset = node.offset,
           .inputs = {nullptr, values.plan},
           .keys = {Exprs{builder.AsKey(sides[0])}, Exprs{builder.AsKey(sides[1])}},
           .mark = mark->column}));
  binding.query().in_offset = node.offset;
  return mark;
}

ExprPtr ScalarBinder::Use(const ScopeColumn& column, size_t offset,
                          std::span<const std::string> fields) const {
  const Builder builder = binding.At(offset);
  Expr here = *column.value;
  here.offset = offset;
  ExprPtr value = Seal(std::move(here));
  for (const std::string& field : fields) value = FieldOf(builder, value, field);
  return InUsualType(builder, value);
}

ExprPtr ScalarBinder::BindColumn(const Syntax& node) const {
  const Builder builder = binding.At(node.offset);
  const std::vector<std::string>& path = node.path;
  binding.Spend(node.offset, std::ssize(scope) / 64);
  std::optional<size_t> found =
      path.size() > 1 ? FindColumn(builder, scope, path[0], path[1]) : std::nullopt;
  const size_t used = found ? 2 : 1;
  if (!found) found = FindColumn(builder, scope, "", path[0]);
  if (found) return Use(scope[*found], node.offset, std::span(path).subspan(used));
  for (size_t i = 0; aliases != nullptr && path.size() == 1 && i < aliases->size(); ++i) {
    const SelectItem& item = (*aliases)[i];
    if (item.has_alias && IsSameName(item.name, path[0]))
      return ScalarBinder{binding, scope, aggregates, nullptr, subqueries}.Bind(item.value);
  }
  for (const char* word : {"current_date", "current_timestamp"}) {
    if (IsSameName(path[0], word)) return Apply(builder, word, {});
  }
  for (const ScopeColumn& column : scope) {
    if (column.is_any && (path.size() == 1 || IsSameName(column.table, path[0])))
      return column.value;
  }
  if (binding.outer_scope != nullptr &&
      FindColumn(builder, *binding.outer_scope, path.size() > 1 ? path[0] : "",
                 path[path.size() > 1 ? 1 : 0])) {
    builder.Fail(Concat(
        "the subquery has no column ", Quoted(Join(path, ".")),
        ", and cannot use the columns of the SQL around it; for that, write a join or a MERGE"));
  }
  FailForName(builder, scope, path);
}

ExprPtr ScalarBinder::BindCall(const Syntax& node) const {
  const Builder builder = binding.At(node.offset);
  const std::string& name = node.text;
  for (const char* aggregate : {"count", "sum", "avg", "min", "max"}) {
    if (name == aggregate) return BindAggregate(node);
  }
  if (node.is_distinct) builder.Fail("DISTINCT can be only in count");
  for (size_t i = 0; node.operands.size() == 2 && i < 2; ++i) {
    const Syntax& interval = node.operands[i];
    if (interval.kind != Syntax::kInterval || !(name == "+" || (name == "-" && i == 1))) continue;
    const std::optional<int32_t> count = ParseNumber<int32_t>(interval.text);
    if (!count) binding.At(interval.offset).Fail("an interval has a whole number of its unit");
    return AddInterval(builder, Bind(node.operands[1 - i]),
                       builder.Constant(name == "+" ? *count : -Int128{*count}, arrow::int64()),
                       interval.path[0]);
  }
  Exprs operands;
  for (const Syntax& operand : node.operands) operands.push_back(Bind(operand));
  constexpr std::array kTakeOneType = {"and", "or", "between", "like", "coalesce"};
  const auto typed = std::ranges::find_if(
      operands, [](const ExprPtr& each) { return each->type->id() != arrow::Type::NA; });
  if (typed != operands.end() && (name.size() == 1 || std::ranges::count(kTakeOneType, name) > 0)) {
    for (const Syntax& operand : node.operands) binding.SuggestType(operand, (*typed)->type);
  }
  return Apply(builder, name, std::move(operands));
}

ExprPtr ScalarBinder::BindAggregate(const Syntax& node) const {
  const Builder builder = binding.At(node.offset);
  const std::string& name = node.text;
  if (aggregates == nullptr)
    builder.Fail("an aggregate can be only in SELECT, HAVING or ORDER BY, and not within another");
  if (node.operands.size() != 1) builder.Fail(name + " takes 1 argument");
  if (name == "count" && node.operands[0].kind == Syntax::kStar)
    return Aggregated(Aggregate::kCount, nullptr, arrow::int64(), node.offset);
  ExprPtr argument =
      ScalarBinder{binding, scope, nullptr, nullptr, subqueries}.Bind(node.operands[0]);
  if (name == "count") {
    return Aggregated(node.is_distinct ? Aggregate::kCountDistinct : Aggregate::kCount,
                      node.is_distinct ? builder.AsKey(argument) : builder.Typed(argument),
                      arrow::int64(), node.offset);
  }
  if (name == "min" || name == "max") {
    argument = builder.UnifyToCompare({argument})[0];
    return Aggregated(name == "min" ? Aggregate::kMin : Aggregate::kMax, argument, argument->type,
                      node.offset);
  }
  if (node.is_distinct)
    builder.Fail("DISTINCT can be only in count; use a subquery with SELECT DISTINCT");
  if (argument->type->id() == arrow::Type::NA) argument = builder.Null(arrow::int32());
  if (!IsNumber(*argument->type))
    builder.Fail(Concat(name, " needs a number, not ", *argument->type, "; CAST it"));
  TypePtr type = IsExactNumber(*argument->type)
                     ? arrow::decimal128(kMaxDigits, FractionDigitsOf(*argument->type))
                     : arrow::float64();
  if (name == "sum" && IsWhole(*argument->type)) type = arrow::int64();
  ExprPtr sum = Aggregated(Aggregate::kSum, argument, type, node.offset);
  return name == "sum"
             ? sum
             : Apply(builder, "/",
                     {sum, Aggregated(Aggregate::kCount, argument, arrow::int64(), node.offset)});
}

ExprPtr ScalarBinder::Aggregated(Aggregate::Function function, const ExprPtr& argument,
                                 const TypePtr& type, size_t offset) const {
  constexpr size_t kMostAggregates = 2000;
  const auto identity = [](const ExprPtr& value) { return value ? value->identity : 0; };
  for (const Aggregate& known : *aggregates) {
    if (known.function == function && identity(known.argument) == identity(argument) &&
        known.result->type->Equals(*type))
      return known.result;
  }
  if (aggregates->size() == kMostAggregates)
    binding.At(offset).Fail("a SELECT may have 2,000 aggregates");
  return aggregates->emplace_back(function, argument, binding.NewColumn(type, offset)).result;
}

}  // namespace weir::sql
