#pragma once

#include "ingest/input_file.h"
#include "ingest/shape_guess.h"
#include "write/row_source.h"

// CSV as RFC 4180 has it, in UTF-8, with a header.
namespace weir {

// Reads the whole file, and adds its columns to the guess for a row.
Status ObserveCsv(InputFile& file, ShapeGuess& row, const Workspace& work);

// A column that `expected` lacks is left out if it says so, and is read as strings otherwise.
Result<std::shared_ptr<arrow::RecordBatchReader>> ReadCsv(InputFile& file,
                                                          const InputExpectation& expected,
                                                          const Workspace& work);

}  // namespace weir
