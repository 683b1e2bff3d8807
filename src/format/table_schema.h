#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <string>
#include <vector>

#include "base/columns.h"
#include "base/errors.h"

namespace weir {

constexpr const char* kCommitTimeColumn = "_hoodie_commit_time";
constexpr const char* kSequenceColumn = "_hoodie_commit_seqno";
constexpr const char* kRecordKeyColumn = "_hoodie_record_key";
constexpr const char* kPartitionPathColumn = "_hoodie_partition_path";
constexpr const char* kFileNameColumn = "_hoodie_file_name";
constexpr std::array<const char*, 5> kMetaColumns = {
    kCommitTimeColumn, kSequenceColumn, kRecordKeyColumn, kPartitionPathColumn, kFileNameColumn};
constexpr size_t kKeyPosition = 2;  // Among them.
// An ordinary boolean column, whose truth makes its row a delete.
constexpr const char* kIsDeletedColumn = "_hoodie_is_deleted";
// The key of a view, and of no other table.
constexpr const char* kViewKeyColumn = "_weir_key";

bool IsMetaColumn(std::string_view name);

struct TableSchema {
  std::shared_ptr<arrow::Schema> data;    // Without the meta columns.
  std::shared_ptr<arrow::Schema> stored;  // With them, first.
  std::string data_avro;
  std::string stored_avro;

  // `avro_json` may have the meta columns or not.
  static Result<TableSchema> FromAvro(std::string_view avro_json);
  // With those of `names` that it lacks added last, as strings.
  Result<TableSchema> WithColumns(const std::vector<std::string>& names) const;
  // Whether it has all of the other's columns and more, at any depth and whatever their types.
  bool Extends(const TableSchema& other) const;
  static Result<TableSchema> ForNewTable(const arrow::Schema& data, const std::string& table_name);
};

// Key, ordering and partition fields may be paths such as "address.city". These return null where
// there is no such field.
std::shared_ptr<arrow::DataType> TypeAtPath(const arrow::Schema& schema, std::string_view path);
Result<ColumnPtr> ColumnAtPath(const arrow::RecordBatch& batch, std::string_view path,
                               arrow::MemoryPool* pool);

// The top-level column that a path starts in.
std::string RootOfPath(std::string_view path);

}  // namespace weir
