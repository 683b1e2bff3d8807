#pragma once

#include <arrow/type_fwd.h>

#include "hudi/row_versions.h"
#include "input/expectation.h"
#include "scan/snapshot.h"

// How a table's columns grow to take its input. These return `table` itself if it need not change.
// A column or field is not added while it is untyped.
// What no allowed change helps with is left for Conform to refuse.
namespace weir::write {

using ColumnsPtr = std::shared_ptr<arrow::Schema>;

// For one batch. A column of typed input that is wider by its type, as a long is than an int, is
// promoted. Other promotions, and all for text, are made only for a value that does not fit.
Result<ColumnsPtr> WidenForBatch(const ColumnsPtr& table, const arrow::RecordBatch& batch,
                                 bool is_text, const input::InputExpectation& roles,
                                 arrow::MemoryPool* pool);

// For the first batch of a write that replaces all rows. A column that no promotion would fit for
// the batch takes the batch's type. It adds no column.
Result<ColumnsPtr> RetypeForBatch(const ColumnsPtr& table, const arrow::RecordBatch& batch,
                                  bool is_text, const input::InputExpectation& roles,
                                  arrow::MemoryPool* pool);

// The table's columns, each with the type that it has in `other`, if it is there.
ColumnsPtr WithTypesOf(const arrow::Schema& table, const arrow::Schema& other);

// For rows that were given the columns `other` before a rival changed the table's. It does refuse.
Result<ColumnsPtr> UniteColumns(const ColumnsPtr& table, const arrow::Schema& other,
                                const input::InputExpectation& roles, arrow::MemoryPool* pool);

// Gives versions whose payload has the columns `from` the columns `to`.
Result<Chunk> ConvertPayload(const Chunk& versions, hudi::MergeRule rule, const ColumnsPtr& from,
                             const ColumnsPtr& to, arrow::MemoryPool* pool);

// Remarks on each column that differs, unless the table had none.
void ReportChanges(const arrow::Schema& before, const arrow::Schema& after, bool is_done);

// A table remembers which of its numbers have types that Weir guessed from text. Such a column may
// really hold codes, so it takes no text that it would cost a digit.

// Spark's writes drop the note, and older releases made none. Then the schema that the table was
// created with tells. Failing that, in a table of Weir's, whatever a guess can give counts as one.
schema::GuessedPaths GuessedPathsIn(const scan::Snapshot& table);

// If `input` has a note, it decides for the paths that `input` has. Returns `columns` itself if
// that changes nothing.
std::shared_ptr<arrow::Schema> MergeGuessedPaths(std::shared_ptr<arrow::Schema> columns,
                                                 const arrow::Schema& input);

// Of Avro's promotions, that of a long to a double can change a value. Weir makes it only if it
// changes none.

// The names of the columns in which a long becomes a double, at any depth.
std::vector<std::string> ColumnsThatMayRound(const arrow::Schema& before,
                                             const arrow::Schema& after);

Status CheckNotRounded(const ColumnPtr& column, const arrow::Field& wider, arrow::MemoryPool* pool);

// Reads those columns of the whole table.
Status CheckNoStoredValueRounds(const Context& context, const scan::Snapshot& snapshot,
                                const std::vector<std::string>& columns,
                                const arrow::Schema& after);

}  // namespace weir::write
