#pragma once

#include "stream/deleted_row.h"
#include "stream/event_set.h"
#include "stream/full_load.h"
#include "write/intake.h"

namespace weir::stream {

// The rows that a batch of changes comes to.
struct FoldedChanges {
  std::shared_ptr<Spine> rows;  // As versions, for an upsert in their order.
  std::set<FileGroupId> groups_read;
  // Then the rest is of no use, and the batch must be folded again without those events.
  bool lacks_values = false;
  std::optional<DeletedRow> deleted_last;  // If it was asked for, and there was such a row.
};

struct FoldRequest {
  // Of Debezium's events.
  bool has_positions = false;
  bool may_have_holes = false;
  bool may_repeat_deletes = false;
  std::string last_delete;  // The position of the delete whose row is wanted, if any.
  std::optional<DeletedRow> deleted_before;
  EventSet* lacking = nullptr;  // It gets the events whose unchanged values are not to be had.

  // Of rows with an op column.
  FullLoad* load = nullptr;
  bool has_loaded_rows = false;
  bool is_load_late = false;  // It comes after changes.
  bool load_may_follow = false;
};

// Folds the events of each key, with what is remembered of it and, where that matters, its stored
// row. It tells `remembered` what is new.
//
// `events` has all in one shard. Their payload, and that of the result, is kNoteColumn and
// then the columns of `table`.
Result<FoldedChanges> FoldChanges(const Context& context, const Snapshot& table, Spine& events,
                                  const FoldRequest& request, RememberedChanges& remembered);

}  // namespace weir::stream
