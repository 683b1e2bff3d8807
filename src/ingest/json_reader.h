#pragma once

#include "ingest/input_file.h"
#include "ingest/shape_guess.h"
#include "write/row_source.h"

// JSON Lines: one object on each line.
namespace weir {

// Reads the whole file, and adds its members to the guess for a row.
Status ObserveJsonLines(InputFile& file, ShapeGuess& row, const Workspace& work);

// The batches have the expected columns, with null for a missing member. To a delete, an absent
// field is not a null one, so there all lines must have the same of the fields that it looks at.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadJsonLines(InputFile& file,
                                                                const InputExpectation& expected,
                                                                const Workspace& work);

}  // namespace weir
