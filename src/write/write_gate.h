#pragma once

#include "base/options.h"
#include "scan/snapshot.h"

// What is refused before anything is written.
namespace weir {

// Fails for a table with a feature that we cannot keep up, or in a state that we must not disturb.
Status CheckWritable(const TableConfig& config, const Timeline& timeline);

// Fails unless we are sure to spell keys and partitions as the table's other writers do.
Status CheckKeyColumns(const Snapshot& snapshot);

// Fails for an option that contradicts the table.
Status CheckOptionsMatch(const Options& options, const TableConfig& config);

// Fails unless the place for a new table is empty.
Status CheckVacant(Storage& storage);

}  // namespace weir
