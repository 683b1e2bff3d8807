#pragma once

#include "storage/context.h"

// Hudi's file that defines the indexes of the metadata table.
namespace weir {

constexpr const char* kRecordIndex = "record_index";

// Hudi takes an index that has a definition to be wanted, and fails without those it builds on.
Status ForgetCostlyIndexes(const Context& context);

// For a table that has one: whether its keys hold across partitions.
Result<bool> IsRecordIndexGlobal(const Context& context);

}  // namespace weir
