#pragma once

#include "format/table_config.h"
#include "weir/table.h"

// What a write's result says beside its counts.
namespace weir {

// Empty if the table had no columns before.
std::vector<ColumnChange> ColumnChangesBetween(const arrow::Schema& before,
                                               const arrow::Schema& after);

// For the write that creates the table.
std::vector<std::string> NotesOnNewTable(const TableConfig& config);

}  // namespace weir
