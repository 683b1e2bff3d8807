#pragma once

#include "write/stamped_rows.h"

namespace weir {

// A group's changes as StampedRows. If only some columns are updated, the others are filled in from
// the group's stored rows, which are streamed past them. The arguments must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadGroupChanges(TaskScope& scope, const GroupChanges& group);

}  // namespace weir
