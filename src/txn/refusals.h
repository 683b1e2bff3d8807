#pragma once

#include "config/options.h"
#include "scan/file_slices.h"

// What is refused before anything is written.
namespace weir::txn {

// Fails for a table with a feature that we cannot keep up.
Status CheckWritable(const hudi::TableConfig& config);

Status WriteRefusal(std::string_view reason);
// The refusal of a table whose file ids are those of buckets, of which its config knows nothing.
Status UnknownBuckets();
// Whether there are slices, and all have the file ids of buckets.
bool LookLikeBuckets(const std::vector<scan::FileSlice>& slices);

bool IsView(const hudi::TableConfig& config);

// Fails unless rows that were keyed and placed for a table like `before` suit the table as it is.
Status CheckSameShape(const hudi::TableConfig& before, const hudi::TableConfig& now);

// Fails unless we can spell the table's keys, partitions and ordering values.
Status CheckKeyColumns(const scan::Snapshot& snapshot);

// Fails for an option that contradicts the table.
Status CheckOptionsMatch(const Options& options, const hudi::TableConfig& config);

// For a table of Weir's own: fails for an option that asks for another way to spell keys or paths.
Status CheckOwnConventions(const Options& options, const hudi::TableConfig& config,
                           const arrow::Schema& columns);

// Fails unless the place for a new table is empty.
Status CheckVacant(Storage& storage);

// The table, or nothing if its place is empty. Fails if that holds something else.
Result<std::optional<scan::Snapshot>> LoadUnlessVacant(const Context& context);

// Fails for a table that is no view, and would have a view's key.
Status CheckNoViewKey(const hudi::TableConfig& config);

}  // namespace weir::txn
