#pragma once

#include "scan/snapshot.h"

// Of Avro's promotions, that of a long to a double can change a value. Weir makes it only if it
// changes none.
namespace weir {

// The names of the columns in which a long becomes a double, at any depth.
std::vector<std::string> ColumnsThatMayRound(const arrow::Schema& before,
                                             const arrow::Schema& after);

Status CheckNotRounded(const ColumnPtr& column, const arrow::Field& wider, arrow::MemoryPool* pool);

// Reads those columns of the whole table.
Status CheckNoStoredValueRounds(const Context& context, const Snapshot& snapshot,
                                const std::vector<std::string>& columns,
                                const arrow::Schema& after);

}  // namespace weir
