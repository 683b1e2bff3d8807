#pragma once

#include "scan/file_slices.h"

namespace weir {

// Compares the key, partition and bucket that Weir would give some of the slices' rows with those
// that they have. Returns the conventions that only they could settle, or nothing if there is no
// row. Fails if no spelling fits.
Result<std::optional<Conventions>> LearnSpelling(const Context& context, const Snapshot& snapshot,
                                                 const std::vector<FileSlice>& slices);

// Whether the key or a partition column is spelled from a timestamp.
bool SpellsTimestamps(const TableConfig& config, const arrow::Schema& columns);

}  // namespace weir
