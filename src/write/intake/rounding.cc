#include <arrow/type.h>

#include "scan/table_scan.h"
#include "schema/type_conversion.h"
#include "write/intake/schema_change.h"

namespace weir::write {
namespace {

bool MayRound(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == arrow::Type::INT64) return to.id() == arrow::Type::DOUBLE;
  for (const auto& field : from.fields()) {
    const auto same = std::ranges::find(to.fields(), field->name(), &arrow::Field::name);
    if (same != to.fields().end() && MayRound(*field->type(), *(*same)->type())) return true;
  }
  return false;
}

}  // namespace

std::vector<std::string> ColumnsThatMayRound(const arrow::Schema& before,
                                             const arrow::Schema& after) {
  std::vector<std::string> names;
  for (const auto& field : before.fields()) {
    const auto wider = after.GetFieldByName(field->name());
    if (wider != nullptr && MayRound(*field->type(), *wider->type()))
      names.push_back(field->name());
  }
  return names;
}

Status CheckNotRounded(const ColumnPtr& column, const arrow::Field& wider,
                       arrow::MemoryPool* pool) {
  Status status = schema::ConvertInput(column, *wider.WithNullable(true), pool).status();
  if (status.ok() || status.IsOutOfMemory()) return status;
  return InvalidInput("column ", wider.name(), " would have to become ", *wider.type(),
                      " to take a fraction, but has whole numbers that a double would round (",
                      status.message(), "); correct the fraction, or put it in another column");
}

Status CheckNoStoredValueRounds(const Context& context, const scan::Snapshot& snapshot,
                                const std::vector<std::string>& columns,
                                const arrow::Schema& after) {
  ARROW_ASSIGN_OR_RAISE(const scan::ScanPlan plan,
                        scan::PlanScan(context, snapshot, {.columns = columns}));
  return scan::ForEachChunkOfScan(context, plan, [&](const Chunk& chunk) {
    for (size_t i = 0; i < columns.size(); ++i) {
      ARROW_RETURN_NOT_OK(
          CheckNotRounded(chunk[i], *after.GetFieldByName(columns[i]), context.pool()));
    }
    return Status::OK();
  });
}

}  // namespace weir::write
