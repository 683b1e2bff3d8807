#pragma once

#include "input/expectation.h"
#include "scan/snapshot.h"
#include "write/operation.h"

namespace weir::write {

// The columns that the input of `operation` is read for, in a table with the data columns
// `columns`.
input::InputExpectation ExpectInput(const hudi::TableConfig& config, const arrow::Schema& columns,
                                    Operation operation);

// Gives the input's columns the table's order and types. For a write these are the data columns,
// followed by `_hoodie_is_deleted` if it is not among them. For a delete they are those of its
// fields that the input has, each as a column named by its path. A bad value is a RowError. A
// column that the input lacks is null; one that cannot be is refused, unless the input
// `is_partial`.
Result<std::shared_ptr<arrow::RecordBatch>> Conform(const arrow::RecordBatch& input,
                                                    const hudi::TableConfig& config,
                                                    const input::InputExpectation& expected,
                                                    bool is_partial, arrow::MemoryPool* pool);

}  // namespace weir::write
