#pragma once

#include <arrow/status.h>

namespace weir {

// What the caller should do about a failure. Whatever the kind, except kCommitUnknown, a write
// that fails has committed nothing.
enum class ErrorKind {
  kInvalidInput,   // Mend the request or the rows.
  kUnsupported,    // The table uses a feature that Weir lacks; the message names it.
  kNotFound,       // There is no such table or file.
  kCorrupt,        // A file of the table is damaged.
  kConflict,       // Another writer came first. Trying again is safe.
  kCommitUnknown,  // The commit may have happened. Look at the timeline.
  kSystem,         // Storage or memory failed.
  kHistoryGone,    // Cleaning or a restore has removed that time. Start again from a snapshot.
};

// Classifies a failed status that Weir returned.
ErrorKind KindOf(const arrow::Status& status);

}  // namespace weir
