#pragma once

#include "scan/snapshot.h"

// A table remembers which of its numbers have types that Weir guessed from text. Such a column may
// really hold codes, so it takes no text that it would cost a digit.
namespace weir {

// Spark's writes drop the note, and older releases made none. Then the schema that the table was
// created with tells. Failing that, in a table of Weir's, whatever a guess can give counts as one.
GuessedPaths GuessedPathsIn(const Snapshot& table);

// If `input` has a note, it decides for the paths that `input` has. Returns `columns` itself if
// that changes nothing.
std::shared_ptr<arrow::Schema> MergeGuessedPaths(std::shared_ptr<arrow::Schema> columns,
                                                 const arrow::Schema& input);

}  // namespace weir
