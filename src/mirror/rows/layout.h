#pragma once

#include <arrow/type_fwd.h>

#include "mirror/postgres/source_table.h"

namespace weir::mirror {

// How a column's values are stored. docs/reference/mirror.md has the table of them.
struct ColumnForm {
  enum class Kind : uint8_t {
    kBool,
    kInteger,
    kFloat,
    kDouble,
    kDecimal,
    kDate,
    kTimestamp,
    kBytes,
    kText
  };

  Kind kind = Kind::kText;
  int scale = 0;  // Of a decimal.
  bool is_list = false;
  char delimiter = ',';
  // The type in whose binary form a copy reads it. 0 if it is read as its text.
  Oid binary_type = 0;
};

// A source table as the columns of a Hudi table.
struct Layout {
  SourceTable source;
  std::vector<ColumnForm> forms;
  std::shared_ptr<arrow::Schema> columns;
  std::vector<std::string> key;

  // `text_columns` are the numbers of those that have had a value which only a text can hold. It
  // fails if Hudi cannot have the table's names.
  static Result<Layout> Of(const SourceTable& source, const std::set<int>& text_columns);
};

}  // namespace weir::mirror
