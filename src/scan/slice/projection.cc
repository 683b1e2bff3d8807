#include "scan/slice/projection.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include "base/text.h"
#include "hudi/keys/partition_path.h"
#include "hudi/keys/partition_values.h"
#include "hudi/keys/record_key.h"
#include "hudi/keys/value_text.h"
#include "schema/type_conversion.h"

namespace weir::scan {
namespace {

Result<ColumnPtr> MakeMissingKeys(const hudi::TableConfig& config, const arrow::RecordBatch& rows,
                                  arrow::MemoryPool* pool) {
  const auto can_spell = [&](const std::string& path) {
    const auto type = schema::TypeAtPath(*rows.schema(), path);
    return type != nullptr && hudi::CanPartitionBy(*type);
  };
  if (!config.key_text_is_known || !std::ranges::all_of(config.key, can_spell)) {
    return Unsupported("the table has no meta columns, and matching rows by its kind of key is ",
                       "not supported");
  }
  Result<ColumnPtr> keys = hudi::MakeRecordKeys(config, rows, pool);
  return FailedRow(keys.status()) ? Corrupt(keys.status().message()) : keys;
}

}  // namespace

Result<Projection> Projection::Make(const Snapshot& snapshot,
                                    const std::vector<std::string>& payload) {
  const arrow::Schema& stored = *snapshot.schema.stored;
  Projection projection;
  arrow::FieldVector fields;
  for (const std::string& name : payload) fields.push_back(stored.GetFieldByName(name));
  projection.payload_ = arrow::schema(fields);

  std::set<std::string> for_merging = {schema::kRecordKeyColumn, schema::kIsDeletedColumn};
  projection.ordering_ = snapshot.config.ordering;
  for (const std::string& path : projection.ordering_) {
    const auto type = schema::TypeAtPath(stored, path);
    if (type == nullptr || !hudi::CanOrderBy(*type)) {
      return Unsupported("the table's ordering column ", path,
                         " is missing, or has a type that Weir cannot order by");
    }
    projection.ordering_types_.push_back(type);
    for_merging.insert(schema::RootOfPath(path));
  }
  if (!snapshot.config.has_meta_columns) {
    projection.key_maker_ = std::make_shared<hudi::TableConfig>(snapshot.config);
    for (const std::string& path : snapshot.config.key)
      for_merging.insert(schema::RootOfPath(path));
  }
  for (const std::string& name : for_merging) {
    const auto field = stored.GetFieldByName(name);
    if (field != nullptr && projection.payload_->GetFieldIndex(name) < 0) fields.push_back(field);
  }
  projection.has_milliseconds_ = schema::HasMilliseconds(fields);
  projection.columns_to_read_ = arrow::schema(std::move(fields));
  return projection;
}

Result<Projection> Projection::InPartition(const hudi::TableConfig& config,
                                           const std::string& partition) const {
  Projection own = *this;
  if (!config.drops_partition_columns) return own;
  const size_t columns = config.partition.size();
  const bool may_hold_slash =
      !config.url_encode_partitions || config.first_derived_partition < columns;
  auto readings = hudi::ReadPartitionPath(config, std::vector(columns, may_hold_slash), partition,
                                          /*ignore_rest=*/false);
  std::erase_if(readings,
                [&](const hudi::PathReading& r) { return r.is_open || r.values.size() < columns; });
  for (size_t i = 0; i < columns; ++i) {
    const auto field = columns_to_read_->GetFieldByName(config.partition[i]);
    if (field == nullptr) continue;
    Result<std::shared_ptr<arrow::Scalar>> value = Status::Invalid("");
    if (readings.size() == 1) {
      const std::string& text = readings[0].values[i];
      value = text == hudi::kDefaultPartition ? arrow::MakeNullScalar(field->type())
                                              : arrow::Scalar::Parse(field->type(), text);
    }
    if (!value.ok()) {
      return Unsupported("the files lack the partition column ", field->name(),
                         ", and its value cannot be told from the path ", Quoted(partition));
    }
    own.from_path_[field->name()] = *value;
  }
  return own;
}

Result<std::shared_ptr<arrow::RecordBatch>> Projection::Convert(
    const arrow::RecordBatch& batch, const std::shared_ptr<arrow::Schema>& schema,
    arrow::MemoryPool* pool) const {
  const auto repaired = has_milliseconds_ ? schema::RepairUnits(batch, *schema) : nullptr;
  ARROW_ASSIGN_OR_RAISE(auto rows,
                        schema::ConvertStored(repaired ? *repaired : batch, schema, pool));
  for (const auto& [name, value] : from_path_) {
    const int index = schema->GetFieldIndex(name);
    if (index < 0) continue;
    ARROW_ASSIGN_OR_RAISE(const auto column,
                          arrow::MakeArrayFromScalar(*value, rows->num_rows(), pool));
    ARROW_ASSIGN_OR_RAISE(rows, rows->SetColumn(index, schema->field(index), column));
  }
  return rows;
}

Result<Chunk> Projection::ToPayload(const arrow::RecordBatch& batch,
                                    arrow::MemoryPool* pool) const {
  ARROW_ASSIGN_OR_RAISE(const auto rows, Convert(batch, payload_, pool));
  return rows->column_data();
}

Result<Chunk> Projection::ToVersions(const arrow::RecordBatch& batch, bool from_log,
                                     arrow::MemoryPool* pool) const {
  ARROW_ASSIGN_OR_RAISE(const auto rows, Convert(batch, columns_to_read_, pool));
  Chunk versions(hudi::kFirstOrderingColumn);
  ARROW_ASSIGN_OR_RAISE(versions[hudi::kKeyColumn],
                        key_maker_ != nullptr
                            ? MakeMissingKeys(*key_maker_, *rows, pool)
                            : schema::ColumnAtPath(*rows, schema::kRecordKeyColumn, pool));
  if (versions[hudi::kKeyColumn]->GetNullCount() > 0) return Corrupt("a row has no record key");
  ARROW_ASSIGN_OR_RAISE(versions[hudi::kOpColumn],
                        from_log ? hudi::OpsFromDeleteFlags(*rows, pool)
                                 : hudi::MakeOps(hudi::RowOp::kUpsert, rows->num_rows(), pool));
  for (const std::string& path : ordering_) {
    ARROW_ASSIGN_OR_RAISE(versions.emplace_back(), schema::ColumnAtPath(*rows, path, pool));
  }
  for (int i = 0; i < payload_->num_fields(); ++i) versions.push_back(rows->column_data(i));
  return versions;
}

}  // namespace weir::scan
