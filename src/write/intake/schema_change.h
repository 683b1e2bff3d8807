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

// The columns that one batch needs. A column of typed input that is wider by its type, as a long is
// than an int, is promoted. Other promotions, and all for text, are made only for a value that does
// not fit.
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

// The columns for rows that were given `other` before a rival changed the table's. It fails if no
// allowed change fits both.
Result<ColumnsPtr> UniteColumns(const ColumnsPtr& table, const arrow::Schema& other,
                                const input::InputExpectation& roles, arrow::MemoryPool* pool);

// Gives versions whose payload has the columns `from` the columns `to`.
Result<Chunk> ConvertPayload(const Chunk& versions, hudi::MergeRule rule, const ColumnsPtr& from,
                             const ColumnsPtr& to, arrow::MemoryPool* pool);

// Fails with kConflict unless rows that were given the columns of `before` may be written to `now`.
// They would bring back a column that has been dropped or renamed since, or fill the wrong one.
Status CheckSameColumns(const scan::Snapshot& before, const scan::Snapshot& now);

// For a footprint: fails with kConflict if the commit has renamed, dropped or retyped a column.
Status CheckRivalKeepsColumns(const hudi::Instant& rival, const hudi::CommitMetadata& commit);

// Remarks on each column that differs, unless the table had none.
void ReportChanges(const arrow::Schema& before, const arrow::Schema& after, bool is_done);

// The table's numbers whose types Weir guessed from text. They may really hold codes, so they take
// no text that would lose a digit. Where Spark has dropped the note of them, or an older release
// made none, the schema that the table was created with tells. Failing that, in a table of Weir's,
// whatever a guess can give counts as one.
schema::GuessedPaths GuessedPathsIn(const scan::Snapshot& table);

// If `input` has a note, it decides for the paths that `input` has. Returns `columns` itself if
// that changes nothing.
std::shared_ptr<arrow::Schema> MergeGuessedPaths(std::shared_ptr<arrow::Schema> columns,
                                                 const arrow::Schema& input);

// The columns in which a long becomes a double, at any depth. That promotion can change a value, so
// Weir makes it only if it changes none.
std::vector<std::string> ColumnsThatMayRound(const arrow::Schema& before,
                                             const arrow::Schema& after);

Status CheckNotRounded(const ColumnPtr& column, const arrow::Field& wider, arrow::MemoryPool* pool);

// Reads `columns` of the whole table.
Status CheckNoStoredValueRounds(const Context& context, const scan::Snapshot& snapshot,
                                const std::vector<std::string>& columns,
                                const arrow::Schema& after);

}  // namespace weir::write
