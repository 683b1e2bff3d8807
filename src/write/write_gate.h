#pragma once

#include "base/options.h"
#include "scan/snapshot.h"

// What is refused before anything is written.
namespace weir {

// Fails for a table with a feature that we cannot keep up.
Status CheckWritable(const TableConfig& config);

bool IsView(const TableConfig& config);

// Fails unless rows that were keyed and placed for a table like `before` suit the table as it is.
Status CheckSameShape(const TableConfig& before, const TableConfig& now);

// Fails unless we are sure to spell keys, partitions and ordering values as the table's other
// writers do.
Status CheckKeyColumns(const Snapshot& snapshot);

// Fails for an option that contradicts the table.
Status CheckOptionsMatch(const Options& options, const TableConfig& config);

// Fails unless the place for a new table is empty.
Status CheckVacant(Storage& storage);

// For a table that is not to be a view.
Status CheckNoViewKey(const TableConfig& config);

}  // namespace weir
