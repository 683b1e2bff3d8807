#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <string_view>
#include <vector>

#include "ingest/shape_guess.h"

// JSON documents as Arrow values. Errors name the column, but not the line. Where a document is
// `padded`, TextWindow::kPadding bytes after it must be readable.
namespace weir {

// Each thread keeps a parser for documents up to this size. A larger one gets its own.
constexpr size_t kSmallJsonBytes = 64 << 10;

// Adds an object's members to the guess for a row.
Status ObserveJsonRow(std::string_view padded, ShapeGuess& row);

// The names of an object's members, and the dotted paths of those of the objects in it.
Result<std::vector<std::string>> JsonMemberPaths(std::string_view padded);

// Appends an object to a builder of `row_type`. A member that is missing is null. One that the type
// lacks is an error, unless it is a meta column or `ignore_others` is set.
Status AppendJsonRow(std::string_view padded, const arrow::StructType& row_type, bool ignore_others,
                     arrow::StructBuilder& builder);

// Appends an object or array, which need not be padded, to a builder of a nested type.
Status AppendJsonText(std::string_view text, const arrow::DataType& type,
                      arrow::ArrayBuilder& builder);

}  // namespace weir
