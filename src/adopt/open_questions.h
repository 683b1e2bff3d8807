#pragma once

#include "scan/snapshot.h"

// What Hudi does not record of a table, and its rows cannot show: whether Spark's index is global,
// and on version 6 which of two rows wins.
namespace weir::adopt {

// Whether nothing says if the later write wins, or the greater ordering value.
bool IsMergeRuleOpen(const hudi::TableConfig& config);
// Whether nothing says if the table has buckets, and it has no file yet whose id would show them.
bool MayHaveBuckets(const scan::Snapshot& snapshot);
// Whether nothing says if a key holds within its partition, or across all of them.
bool MayHaveGlobalIndex(const hudi::TableConfig& config);

// The flags that answer all that is open, the time zone too, for a message. Empty if nothing is.
std::string HowToSettleAll(const scan::Snapshot& snapshot);

// The refusals that name the flag which answers a question. `reason` says why it matters.
Status AskForIndex(const scan::Snapshot& snapshot, std::string_view reason);
Status AskForMergeRule(const hudi::TableConfig& config, std::string_view reason);

}  // namespace weir::adopt
