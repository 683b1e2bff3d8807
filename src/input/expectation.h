#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "storage/location.h"

namespace weir::input {

class BadRows;

// What the table and the write say about the input, for its readers.
struct InputExpectation {
  std::shared_ptr<arrow::Schema> columns;  // Null for a new table.
  // The key and partition fields, which identify a row.
  std::vector<std::string> identity_paths;
  std::vector<std::string> key_paths;
  std::vector<std::string> ordering_paths;
  // It is told of each of `columns` that some of the input lacks. Thread-safe.
  std::function<void(const std::string& path)> note_absent;
  // Only of rows that SQL is to read, for which `columns` merely suggest types: it is told of the
  // columns that each file or stream declares, so that they are known even if it has no rows.
  // Thread-safe.
  std::function<void(const arrow::Schema&)> note_declared;
  // Only for a delete: the fields that it looks at. It ignores all others.
  std::vector<std::string> delete_paths;

  std::set<std::string> guessed_paths;  // Of `columns`; see write/intake/schema_change.h.
  bool replaces_all_rows = false;

  BadRows* bad_rows = nullptr;     // If null, a bad row fails the write.
  StorageOptions storage_options;  // For input in an object store.
  // It may be called while the source reads ahead of its first split.
  std::function<void()> note_progress;

  bool is_for_sql() const { return note_declared != nullptr; }
  bool ignores_other_columns() const { return !delete_paths.empty(); }
  // Whether the write may give a column of the table any other type.
  bool MayRetype(const std::string& column, const arrow::DataType& type) const;
};

// In the metadata of a column that is not from text, if the user has given it its type.
constexpr const char* kDeclaredTypeKey = "weir.declared_type";

// Rows that are objects, as in JSON, may each lack other members, which are null in their batch. A
// reader tells those from true nulls by adding this column: a struct with a boolean for each dotted
// path that some row lacks, true in those rows. It is never stored.
constexpr const char* kMissingMembersColumn = "_weir_missing";

}  // namespace weir::input
