#pragma once

#include <string_view>

#include "input/text/text_column.h"

// JSON documents as Arrow values. Errors name the column, but not the line. Where a document is
// `padded`, TextBlock::kPadding bytes after it must be readable.
namespace weir::input {

// Each thread keeps a parser for documents up to this size. A larger one gets its own.
constexpr size_t kSmallJsonBytes = 64 << 10;

// Adds an object's members to the guess for a row.
Status ObserveJsonRow(std::string_view padded, ShapeGuess& row, const Whereabouts& where);

// A member that is missing is null. After a failure, the column must be truncated.
Status AppendJsonRow(std::string_view padded, TextColumn& row);

// Appends an object or array, which need not be padded, to a nested column, as AppendJsonRow does.
Status AppendJsonText(std::string_view text, TextColumn& column);

}  // namespace weir::input
