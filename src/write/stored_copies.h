#pragma once

#include "write/stamped_rows.h"

namespace weir {

// Spark's inserts can leave a key in a table several times, and a change by key replaces all such
// copies by one row, or by none. That is wrong for a delete by condition, which may meet only some,
// and for an update of some columns, in which each keeps its other values.
//
// If the group's changes are such and meet copies, this writes the group anew, a row at a time, and
// returns true. Otherwise it writes nothing.
Result<bool> ChangeEachCopy(TaskScope& scope, const GroupChanges& group);

}  // namespace weir
