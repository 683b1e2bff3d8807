#pragma once

#include "base/options.h"
#include "scan/snapshot.h"

namespace weir {

// The table that the options ask for, with the columns of `input`. Nothing is written.
Result<Snapshot> DesignTable(const Options& options, const std::string& default_name,
                             const arrow::Schema& input);

// The schema that a table without one takes from `input`.
Result<TableSchema> DesignSchema(const TableConfig& config, const arrow::Schema& input);

}  // namespace weir
