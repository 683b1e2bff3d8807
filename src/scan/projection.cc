#include "scan/projection.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>

#include "format/type_conversion.h"

namespace weir {

Result<Projection> Projection::Make(const Snapshot& snapshot,
                                    const std::vector<std::string>& payload) {
  const arrow::Schema& stored = *snapshot.schema.stored;
  Projection projection;
  arrow::FieldVector fields;
  for (const std::string& name : payload) fields.push_back(stored.GetFieldByName(name));
  projection.payload_ = arrow::schema(fields);

  std::set<std::string> for_merging = {kRecordKeyColumn, kIsDeletedColumn};
  projection.ordering_ = snapshot.config.ordering;
  for (const std::string& path : projection.ordering_) {
    const auto type = TypeAtPath(stored, path);
    if (type == nullptr || !CanOrderBy(*type)) {
      return Unsupported("the table's ordering column ", path,
                         " is missing, or has a type that Weir cannot order by");
    }
    projection.ordering_types_.push_back(type);
    for_merging.insert(RootOfPath(path));
  }
  for (const std::string& name : for_merging) {
    const auto field = stored.GetFieldByName(name);
    if (field != nullptr && projection.payload_->GetFieldIndex(name) < 0) fields.push_back(field);
  }
  projection.columns_to_read_ = arrow::schema(std::move(fields));
  return projection;
}

Result<Chunk> Projection::ToVersions(const arrow::RecordBatch& batch, bool from_log,
                                     arrow::MemoryPool* pool) const {
  ARROW_ASSIGN_OR_RAISE(const auto rows, ConvertStored(batch, columns_to_read_, pool));
  Chunk versions(kFirstOrderingColumn);
  ARROW_ASSIGN_OR_RAISE(versions[kKeyColumn], ColumnAtPath(*rows, kRecordKeyColumn, pool));
  if (versions[kKeyColumn]->GetNullCount() > 0) {
    return Unsupported("merging rows that have no meta columns is not supported");
  }
  ARROW_ASSIGN_OR_RAISE(versions[kOpColumn], from_log
                                                 ? OpsFromDeleteFlags(*rows, pool)
                                                 : MakeOps(RowOp::kUpsert, rows->num_rows(), pool));
  for (const std::string& path : ordering_) {
    ARROW_ASSIGN_OR_RAISE(versions.emplace_back(), ColumnAtPath(*rows, path, pool));
  }
  for (int i = 0; i < payload_->num_fields(); ++i) versions.push_back(rows->column_data(i));
  return versions;
}

Status AppendNullColumns(const arrow::FieldVector& fields, Chunk& chunk, arrow::MemoryPool* pool) {
  const size_t first = chunk.size();
  for (const auto& field : fields) {
    // Columns of one type share one array, so a wide table's deletes stay small.
    const auto twin =
        std::find_if(chunk.begin() + static_cast<int64_t>(first), chunk.end(),
                     [&](const ColumnPtr& c) { return c->type->Equals(field->type()); });
    if (twin != chunk.end()) {
      chunk.push_back(ColumnPtr(*twin));
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto nulls,
                          arrow::MakeArrayOfNull(field->type(), RowCount(chunk), pool));
    chunk.push_back(nulls->data());
  }
  return Status::OK();
}

}  // namespace weir
