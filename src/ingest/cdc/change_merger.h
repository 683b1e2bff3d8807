#pragma once

#include "ingest/cdc/full_load.h"
#include "ingest/cdc/remembered_changes.h"
#include "ingest/cdc/row_state.h"
#include "scan/snapshot.h"
#include "spine/spine.h"
#include "weir/ingest.h"

namespace weir::ingest {

// The rows that a batch of changes comes to.
struct MergedChanges {
  std::shared_ptr<spine::Spine> rows;  // As versions, for an upsert in their order.
  std::set<hudi::FileGroupId> groups_read;
  // If set, the rest is of no use: merge the batch again without the events in `lacking`.
  bool lacks_values = false;
  std::optional<DeletedRow> deleted_last;  // If it was asked for, and there was such a row.
};

struct MergeRequest {
  // Of events, which have positions.
  bool has_positions = false;
  bool may_have_holes = false;
  bool may_repeat_deletes = false;
  std::string last_delete;  // The position of the delete whose row is wanted, if any.
  std::optional<DeletedRow> deleted_before;
  EventSet* lacking = nullptr;  // It gets the events whose unchanged values are not to be had.
  // If given, the stored rows are in it. They lack the last column, which is the position, and are
  // older than any event.
  const scan::Snapshot* unordered_table = nullptr;
  bool ignores_stored_rows = false;

  // Of rows with an op column.
  FullLoad* load = nullptr;
  bool has_loaded_rows = false;
  bool is_load_late = false;  // The load comes after changes.
  bool load_may_follow = false;
};

// Folds the events of each key, with what is remembered of it and, where that matters, its stored
// row. It tells `remembered` what is new.
//
// `events` has all in one shard. Their payload, and that of the result, is kNoteColumn and
// then the columns of `table`.
Result<MergedChanges> MergeChanges(const Context& context, const scan::Snapshot& table,
                                   spine::Spine& events, const MergeRequest& request,
                                   RememberedChanges& remembered);

// Whether a delete that has only a key must look in all partitions.
bool KeyLacksPartition(const std::vector<std::string>& key,
                       const std::vector<std::string>& partition);

// What a table that mirrors changes must be like. It refuses one that is not.
Result<TableOptions> OptionsForChanges(TableOptions given,
                                       const std::optional<scan::Snapshot>& stored,
                                       const IngestOptions& options);

// Reads the live rows of the keys that `wanted` has as versions, and gives them to `take` as
// versions whose payload is `columns`. Returns the groups that had some.
Result<std::set<hudi::FileGroupId>> ReadStoredRows(const Context& context,
                                                   const scan::Snapshot& table,
                                                   const spine::Spine& wanted,
                                                   const std::vector<std::string>& columns,
                                                   const std::function<Status(Chunk)>& take);

}  // namespace weir::ingest
