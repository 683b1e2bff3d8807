#pragma once

#include <arrow/type_fwd.h>

#include <memory>

// Hudi before 1.1 could label milliseconds as microseconds. No table goes from the finer unit to
// the coarser in any other way, so Hudi keeps the numbers of such a file and takes the table's
// unit.
namespace weir {

// Only a table with such a timestamp, at any depth, can need the repair.
bool HasMilliseconds(const arrow::FieldVector& fields);

// `batch` is from a base file or a log. Columns and fields are matched by name.
std::shared_ptr<arrow::RecordBatch> RepairUnits(const arrow::RecordBatch& batch,
                                                const arrow::Schema& table);

}  // namespace weir
