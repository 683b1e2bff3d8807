#pragma once

#include "config/context.h"
#include "hudi/properties/table_config.h"
#include "hudi/row_versions.h"

// What every version must meet before it may go into a table.
namespace weir::write {

// A row without an ordering value is a RowError, unless it is a delete.
Status CheckOrdering(const hudi::TableConfig& config, const Chunk& versions);

// A row that this budget could write, but not sort or export, stays out of the table.
Status CheckRowSizes(const Context& context, hudi::MergeRule rule, const Chunk& versions);

}  // namespace weir::write
