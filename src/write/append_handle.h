#pragma once

#include "write/stamped_rows.h"

namespace weir {

// Writes a group's changes as new log files, holding one data block and one delete block at most.
Status AppendToLog(TaskScope& scope, const GroupChanges& group);

}  // namespace weir
