#include "sql/plan.h"

#include "base/hash.h"
#include "sql/optimizer.h"
#include "sql/query_binder.h"

namespace weir::sql {
namespace {

// Columns are not named by their numbers, which change when a table gains one that is not used.
void Describe(const Plan& plan, const QueryPlan& query, std::string& out) {
  out += Concat("(", static_cast<int>(plan.kind), " ", plan.table, " ", plan.keys[0].size(), " ",
                plan.computed.size(), " ");
  for (const ColumnId column : plan.columns) out += Concat(*query.types[column], ",");
  for (const auto& [column, name] : plan.column_names) out += name + ",";
  for (const PlanPtr& input : plan.inputs) Describe(*input, query, out);
  out += ")";
}

}  // namespace

std::shared_ptr<arrow::Schema> QueryPlan::schema() const {
  arrow::FieldVector fields;
  for (const Output& output : outputs)
    fields.push_back(arrow::field(output.name, types[output.column]));
  return arrow::schema(std::move(fields));
}

uint64_t QueryPlan::Fingerprint() const {
  std::string text = sql + schema()->ToString();
  Describe(*root, *this, text);
  return Hash64(text);
}

Result<QueryPlan> PlanQuery(const std::string& sql, const Catalog& catalog,
                            arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const expr::QuerySyntax syntax, At("the SQL", expr::ParseQuery(sql)));
  Status of_table;
  const Catalog watched{catalog.names, [&](const std::string& name) {
                          auto columns = catalog.columns_of(name);
                          of_table = columns.status();
                          return columns;
                        }};
  Result<QueryPlan> plan = Guarded([&]() -> Result<QueryPlan> {
    QueryPlan bound = BindQuery(sql, syntax, watched, pool);
    Optimize(bound, pool);
    return bound;
  });
  ARROW_RETURN_NOT_OK(of_table);
  return At("the SQL", std::move(plan));
}

}  // namespace weir::sql
