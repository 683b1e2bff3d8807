#pragma once

#include "columns/column_values.h"
#include "mirror/rows/layout.h"

// PostgreSQL's values as a column's. Each gives false for one that the form cannot hold, after
// which the writer is of no use.
namespace weir::mirror {

// From the type's text, in a session with the settings of a Connection.
bool AppendTextValue(const ColumnForm& form, std::string_view text, ColumnWriter& out);

// From what a binary COPY has for the form's `binary_type`.
bool AppendBinaryValue(const ColumnForm& form, std::string_view bytes, ColumnWriter& out);

// Whether the text of an enum, or of an array of them, has only those labels.
bool HasOnlyLabels(std::string_view text, bool is_array, const std::vector<std::string>& labels);

}  // namespace weir::mirror
