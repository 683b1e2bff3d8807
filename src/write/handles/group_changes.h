#pragma once

#include "write/handles/stamped_rows.h"

namespace weir::write {

// Where a column's value comes from, when only some columns are updated.
enum class UpdateRole : uint8_t {
  kUpdated,
  kKept,
  kOrders,  // It is kept only where the change has no ordering value.
};

// For each column of StampedRows.
std::vector<UpdateRole> RolesInUpdate(const TaskScope& scope);

// A group's changes as StampedRows. If only some columns are updated, the others are filled in from
// the group's stored rows, which are streamed past them. The arguments must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadGroupChanges(TaskScope& scope, const GroupChanges& group);

}  // namespace weir::write
