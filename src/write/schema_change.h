#pragma once

#include <arrow/type_fwd.h>

#include "format/row_versions.h"
#include "write/input_expectation.h"

// How a table's columns grow to take its input. These return `table` itself if it need not change.
// A column or field is not added while it is untyped.
// What no allowed change helps with is left for Conform to refuse.
namespace weir {

using ColumnsPtr = std::shared_ptr<arrow::Schema>;

// For one batch. A column of typed input that is wider by its type, as a long is than an int, is
// promoted. Other promotions, and all for text, are made only for a value that does not fit.
Result<ColumnsPtr> WidenForBatch(const ColumnsPtr& table, const arrow::RecordBatch& batch,
                                 bool is_text, const InputExpectation& roles,
                                 arrow::MemoryPool* pool);

// For the first batch of a write that replaces all rows. A column that no promotion would fit for
// the batch takes the batch's type. It adds no column.
Result<ColumnsPtr> RetypeForBatch(const ColumnsPtr& table, const arrow::RecordBatch& batch,
                                  bool is_text, const InputExpectation& roles,
                                  arrow::MemoryPool* pool);

// The table's columns, each with the type that it has in `other`, if it is there.
ColumnsPtr WithTypesOf(const arrow::Schema& table, const arrow::Schema& other);

// For rows that were given the columns `other` before a rival changed the table's. It does refuse.
Result<ColumnsPtr> UniteColumns(const ColumnsPtr& table, const arrow::Schema& other,
                                const InputExpectation& roles, arrow::MemoryPool* pool);

// Gives versions whose payload has the columns `from` the columns `to`.
Result<Chunk> ConvertPayload(const Chunk& versions, MergeRule rule, const ColumnsPtr& from,
                             const ColumnsPtr& to, arrow::MemoryPool* pool);

// Remarks on each column that differs, unless the table had none.
void ReportChanges(const arrow::Schema& before, const arrow::Schema& after, bool is_done);

}  // namespace weir
