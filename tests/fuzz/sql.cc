// The input is a query, and also a statement and a filter. Its expressions are worked out on values
// at the edges of their types.

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/json/from_string.h>

#include "fuzz.h"
#include "schema/table_schema.h"
#include "sql/functions/evaluator.h"
#include "sql/plan/statement_plan.h"
#include "sql/prune/bounds.h"

namespace {

using namespace weir;  // NOLINT(google-build-using-namespace)

struct Sample {
  const char* name;
  sql::TypePtr type;
  const char* values;
};
constexpr int64_t kSampleRows = 4;

const std::vector<Sample>& Samples() {
  static const std::vector<Sample> samples = {
      {"i", arrow::int32(), "[2, null, -2147483648, 2147483647]"},
      {"n", arrow::int64(), "[1, 9223372036854775807, null, -9223372036854775808]"},
      {"m", arrow::decimal128(38, 2),
       R"(["1.25", "-999999999999999999999999999999999999.99", "0.00", null])"},
      {"f", arrow::float64(), "[0.5, NaN, -1e308, null]"},
      {"s", arrow::utf8(), R"(["1", "é,a%", "", null])"},
      {"b", arrow::boolean(), "[true, false, null, true]"},
      {"d", arrow::date32(), "[20000, null, 2147483647, -2147483648]"},
      {"ts", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
       "[-1, 9223372036854775807, -9223372036854775808, null]"},
      {"l", arrow::list(arrow::utf8()), R"([["a"], [], null, [null]])"},
      {"p", arrow::struct_({arrow::field("y", arrow::int32())}), "[[1], null, [null], [2]]"}};
  return samples;
}

ColumnPtr ColumnOf(const sql::TypePtr& type) {
  const auto sample =
      std::ranges::find_if(Samples(), [&](const Sample& each) { return each.type->Equals(*type); });
  return (sample == Samples().end() ? arrow::MakeArrayOfNull(type, kSampleRows)
                                    : arrow::json::ArrayFromJSONString(type, sample->values))
      .ValueOrDie()
      ->data();
}

void Evaluate(const sql::QueryPlan& query, const sql::Expr& value) {
  std::set<sql::ColumnId> used;
  sql::AddColumnsOf(value, used);
  for (int64_t row = 0; row < kSampleRows; ++row) {
    sql::ColumnMap columns;
    for (const sql::ColumnId id : used) columns[id] = ColumnOf(query.types[id])->Slice(row, 2);
    const Status status = Guarded([&] {
      const int64_t rows = std::min<int64_t>(2, kSampleRows - row);
      const ColumnPtr result =
          sql::Evaluator(query.sql, columns, rows, arrow::default_memory_pool())
              .EvaluateWhole(value);
      fuzz::Require(result->type->Equals(*value.type) && result->length == rows,
                    "a result has another type or length");
      fuzz::RequireOk(arrow::MakeArray(result)->ValidateFull());
      return Status::OK();
    });
    fuzz::Require(status.ok() || Is(ErrorKind::kInvalidInput, status), status.message());
  }
}

// Bounds that hold just one row must not rule that row out if it passes.
void CheckFilter(const sql::Predicate& filter, const arrow::Schema& schema) {
  for (int64_t row = 0; filter.condition() != nullptr && row < kSampleRows; ++row) {
    Chunk columns;
    sql::KnownBounds known;
    for (const auto& field : schema.fields()) {
      const ColumnPtr column = columns.emplace_back(ColumnOf(field->type())->Slice(row, 1));
      if (field->type()->num_fields() > 0) continue;
      const sql::Value value = sql::FirstValueOf(*column);
      known[field->name()] =
          column->GetNullCount() > 0 ? sql::Bounds{true, {}} : sql::Bounds{false, {{value, value}}};
    }
    const Result<Picks> passing =
        filter.Select(schema, columns, 1 << 20, arrow::default_memory_pool());
    fuzz::Require(passing.ok() || Is(ErrorKind::kInvalidInput, passing.status()),
                  passing.status().message());
    fuzz::Require(!passing.ok() || passing->rows() == 0 || sql::MayHold(filter, known),
                  "pruning drops a row that passes");
  }
}

void Check(const sql::QueryPlan& query, const sql::Plan& plan) {
  if (plan.filter.condition() != nullptr) Evaluate(query, *plan.filter.condition());
  sql::Exprs values = plan.conditions;
  for (const sql::Exprs& keys : plan.keys) values.insert(values.end(), keys.begin(), keys.end());
  for (const sql::Computed& each : plan.computed) values.push_back(each.value);
  for (const sql::Aggregate& each : plan.aggregates) {
    if (each.argument != nullptr) values.push_back(each.argument);
  }
  std::set<sql::ColumnId> given;
  std::set<sql::ColumnId> used;
  for (const sql::PlanPtr& input : plan.inputs) {
    Check(query, *input);
    given.insert(input->columns.begin(), input->columns.end());
  }
  for (const sql::ExprPtr& value : values) {
    sql::AddColumnsOf(*value, used);
    Evaluate(query, *value);
  }
  fuzz::Require(std::ranges::includes(given, used), "a step uses a column that its inputs lack");
}

void Check(const sql::StatementPlan& statement) {
  const sql::QueryPlan& source = statement.source;
  if (source.root != nullptr) Check(source, *source.root);
  for (const sql::Branch* branch :
       {&statement.matched, &statement.not_matched, &statement.not_matched_by_source}) {
    if (branch->rows != nullptr) Check(source, *branch->rows);
    for (const sql::Action& action : branch->actions) {
      if (action.condition != nullptr) Evaluate(source, *action.condition);
      for (const auto& [column, value] : action.values) Evaluate(source, *value);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(fuzz::AsText(data, size));
  arrow::FieldVector fields;
  for (const Sample& sample : Samples()) fields.push_back(arrow::field(sample.name, sample.type));
  for (const auto& name : schema::kMetaColumns) fields.push_back(arrow::field(name, arrow::utf8()));
  auto schema = arrow::schema(fields);
  const sql::Catalog catalog{
      sql::Catalog::Among({"t", "u"}),
      [&](const std::string&) -> Result<std::shared_ptr<arrow::Schema>> { return schema; }};
  const auto query = sql::PlanQuery(text, catalog, arrow::default_memory_pool());
  const auto statement = Guarded([&] {
    return sql::PlanStatement(text, sql::ParseStatement(text), catalog, /*needs_sequences=*/false,
                              arrow::default_memory_pool());
  });
  const auto filter = sql::Predicate::Parse(text, *schema, arrow::default_memory_pool());
  for (const Status& status : {query.status(), statement.status(), filter.status()}) {
    fuzz::Require(status.ok() || Is(ErrorKind::kInvalidInput, status), status.message());
  }
  if (filter.ok()) CheckFilter(*filter, *schema);
  if (query.ok()) Check(*query, *query->root);
  if (statement.ok()) Check(*statement);
  return 0;
}
