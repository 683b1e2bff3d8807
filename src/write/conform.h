#pragma once

#include "scan/snapshot.h"
#include "write/input_expectation.h"
#include "write/operation.h"

namespace weir {

// The columns that the input of `operation` is read for.
InputExpectation ExpectInput(const Snapshot& snapshot, Operation operation);

// Gives the input's columns the table's order and types. For a write these are the data columns,
// followed by `_hoodie_is_deleted` if it is not among them. For a delete they are those of its
// fields that the input has, each as a column named by its path. A bad value is a RowError.
Result<std::shared_ptr<arrow::RecordBatch>> Conform(const arrow::RecordBatch& input,
                                                    const Snapshot& snapshot, Operation operation,
                                                    arrow::MemoryPool* pool);

}  // namespace weir
