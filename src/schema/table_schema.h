#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/errors.h"
#include "columns/arrays.h"

namespace weir::schema {

constexpr const char* kCommitTimeColumn = "_hoodie_commit_time";
constexpr const char* kSequenceColumn = "_hoodie_commit_seqno";
constexpr const char* kRecordKeyColumn = "_hoodie_record_key";
constexpr const char* kPartitionPathColumn = "_hoodie_partition_path";
constexpr const char* kFileNameColumn = "_hoodie_file_name";
constexpr std::array<const char*, 5> kMetaColumns = {
    kCommitTimeColumn, kSequenceColumn, kRecordKeyColumn, kPartitionPathColumn, kFileNameColumn};
constexpr size_t kKeyPosition = 2;  // Of the record key, in kMetaColumns.
// An ordinary boolean column, whose truth makes its row a delete.
constexpr const char* kIsDeletedColumn = "_hoodie_is_deleted";
// The key of a view, and of no other table.
constexpr const char* kViewKeyColumn = "_weir_key";

bool IsMetaColumn(std::string_view name);

// The paths of the numbers whose types Weir has guessed from text. They are noted in the metadata
// of the data columns, and in a property of their Avro record, which Hudi ignores. Where there is
// no such note, it is not known which they are.
using GuessedPaths = std::set<std::string>;
constexpr const char* kGuessedPathsKey = "weir.guessed.v1";
std::optional<GuessedPaths> GuessedPathsOf(const arrow::Schema& columns);
std::shared_ptr<arrow::Schema> WithGuessedPaths(const arrow::Schema& columns,
                                                const GuessedPaths& paths);

struct TableSchema {
  std::shared_ptr<arrow::Schema> data;    // Without the meta columns.
  std::shared_ptr<arrow::Schema> stored;  // With the meta columns first.
  std::string data_avro;
  std::string stored_avro;
  // Each rename, drop or retype gives it a new random text, in a property of the Avro record. So
  // two schemas with the same names and types show whether their columns are the same too.
  std::string columns_mark;

  // `avro_json` may have the meta columns or not.
  static Result<TableSchema> FromAvro(std::string_view avro_json);
  // With those of `names` that it lacks added last, as strings.
  Result<TableSchema> WithColumns(const std::vector<std::string>& names) const;
  // With the guessed paths of `columns`, if those have any note of them.
  Result<TableSchema> WithGuessedPathsOf(const arrow::Schema& columns) const;
  Result<TableSchema> WithColumnsMark(const std::string& mark) const;
  // Whether it has all of the other's columns and more, at any depth and whatever their types.
  bool Extends(const TableSchema& other) const;
  static Result<TableSchema> ForNewTable(const arrow::Schema& data, const std::string& table_name);
};

// Key, ordering and partition fields may be paths such as "address.city". These return null where
// there is no such field.
std::shared_ptr<arrow::DataType> TypeAtPath(const arrow::Schema& schema, std::string_view path);
Result<ColumnPtr> ColumnAtPath(const arrow::RecordBatch& batch, std::string_view path,
                               arrow::MemoryPool* pool);

// The path that a user means by `typed`, which may have any spelling of its names, and dots that
// are part of one. If there is none, the path as it would be stored.
std::string ResolvePath(const arrow::Schema& schema, const std::string& typed);
std::vector<std::string> ResolvePaths(const arrow::Schema& schema, std::vector<std::string> typed);

// Every column and field. Here a path also leads through lists and maps, and has their items' type.
std::map<std::string, std::shared_ptr<arrow::DataType>> TypesByPath(const arrow::Schema& schema);

// The top-level column that a path starts in.
std::string RootOfPath(std::string_view path);

// The schema with the types of `wider`, which has its fields in order, some of other types, and
// may have more after them. All else that the Avro schema says, such as names and docs, stays.
Result<TableSchema> WidenSchema(const TableSchema& schema, const arrow::Schema& wider);

}  // namespace weir::schema
