#pragma once

#include "schema/table_schema.h"

// A table's schema after columns have been added, renamed, dropped or given other types. Paths are
// as in TypesByPath: they also lead through lists and maps.
namespace weir::schema {

struct ColumnEdit {
  enum class Kind : uint8_t { kDrop, kRename, kRetype, kAdd };

  Kind kind;
  std::string path;  // Before all edits, except that additions come last.
  std::string new_name;
  std::shared_ptr<arrow::DataType> type;

  // Such as "rename a to b".
  std::string Describe() const;
};

// Where a field of the edited schema comes from.
struct FieldOrigin {
  int index = -1;                   // Among the fields of its old struct. -1 if it is new.
  std::vector<FieldOrigin> fields;  // Of the struct that it is, or that its lists and maps hold.
};

struct EditedSchema {
  TableSchema schema;
  std::vector<FieldOrigin> origins;  // Of the data columns.
  // With the paths as the table spells them, and without those that change nothing.
  std::vector<ColumnEdit> edits;
  // The paths, old and new, that no longer mean what they do in the files written so far.
  std::set<std::string> touched;
};

// The edits may spell names as users do. All else that the Avro schema says stays, such as comments
// and which fields may be null, and the note of guessed types follows the columns.
Result<EditedSchema> EditSchema(const TableSchema& schema, std::vector<ColumnEdit> edits);

// Whether `path` is `outer`, or leads into it.
bool IsWithin(std::string_view path, std::string_view outer);

}  // namespace weir::schema
