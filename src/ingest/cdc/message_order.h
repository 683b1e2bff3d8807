#pragma once

#include "ingest/cdc/log_position.h"
#include "ingest/cdc/remembered_changes.h"

namespace weir::ingest {

// Whether a committed message of the same partition has a later time.
using IsBehind = std::function<bool(const MessagePosition&)>;

// A position sorts by its message's time, but within a partition the offset must decide. So this
// keeps the last event of each key and partition, and gives it the latest time that the key has had
// there: in the events, in its stored row, or in its remembered delete.
//
// The events are as MergeChanges takes them.
Result<std::shared_ptr<spine::Spine>> KeepOrderOfOffsets(const Context& context,
                                                         const scan::Snapshot& table,
                                                         const spine::Spine& events,
                                                         const RememberedChanges& remembered,
                                                         const IsBehind& is_behind);

}  // namespace weir::ingest
