#pragma once

#include <arrow/type_fwd.h>

#include "sql/plan/plan.h"

// The parameters of a prepared statement: each `?` in turn, or `$1`, `$2` and so on.
namespace weir::sql {

constexpr size_t kMostParameters = 10'000;

// The SQL with the row's values as literals. Text in a value stays text.
Result<std::string> BindParameters(const std::string& sql, const arrow::RecordBatch& row);

// The statements for each row of parameters in turn. Those of an INSERT of VALUES are joined into
// as few as the size of SQL allows.
Result<std::vector<std::string>> BindEachRow(const std::string& sql,
                                             const arrow::RecordBatch& rows);

struct Prepared {
  std::shared_ptr<arrow::Schema> columns;     // They may yet depend on the values.
  std::shared_ptr<arrow::Schema> parameters;  // A string where its place suggests no type.
};

Result<Prepared> Prepare(const std::string& sql,
                         const std::function<Result<QueryPlan>(const std::string&)>& plan);

}  // namespace weir::sql
