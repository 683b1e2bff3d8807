#pragma once

#include "format/table_config.h"

// The properties that say how a row gets its key, its partition and its bucket.
namespace weir {

// Sets what follows from the other fields of a new table.
void CompleteNewConfig(TableConfig& config);

// For a new table. See DroppableProperties for the second.
Properties KeyProperties(const TableConfig& config);
Properties DroppableKeyProperties(const TableConfig& config);

// Sets those fields. Returns why Weir cannot place rows as the table's other writers do, or
// nothing.
std::string ReadKeyProperties(const Properties& properties, TableConfig& config);

}  // namespace weir
