#pragma once

#include "ingest/cdc/row_state.h"
#include "spine/spine.h"
#include "state/change_ledger.h"
#include "state/ledger.h"

namespace weir::ingest {

// Walks versions in key order.
class VersionCursor {
 public:
  explicit VersionCursor(std::unique_ptr<ChunkStream> versions) : versions_(std::move(versions)) {}
  // Empty if the key has no version.
  Result<VersionRef> Find(std::string_view key);

 private:
  std::unique_ptr<ChunkStream> versions_;
  VersionRef at_;
};

// What a late event must be judged by, and the table cannot tell: that a key was deleted, how
// old the values are that a row has kept, and that a row is no longer that of a full load.
class RememberedChanges {
 public:
  // Walks the remembered versions in key order.
  class Cursor {
   public:
    Cursor(std::unique_ptr<ChunkStream> versions, int64_t now_ms)
        : versions_(std::move(versions)), now_ms_(now_ms) {}
    // Empty if the key has no remembered version, or it has expired.
    Result<VersionRef> Find(std::string_view key);

   private:
    VersionCursor versions_;
    int64_t now_ms_;
  };

  // The context must outlive it.
  RememberedChanges(const Context& context, const scan::Snapshot& table, state::LedgerRuns runs,
                    std::chrono::seconds keep_for);

  // Lets Walk and Read see those versions of `hashed` whose keys are among those of the events.
  Status Recall(const state::HashedChanges& hashed, const spine::Spine& events);

  Cursor Walk() const { return {Read(), now_ms_}; }
  std::unique_ptr<ChunkStream> Read() const;
  // As HolesToText gives them.
  static std::string_view HolesOf(const VersionRef& version) {
    return version.TextAt(version.chunk->size() - 1);
  }

  struct Entry {
    VersionRef version;
    std::string holes;  // As HolesToText gives them.
  };
  Status Note(const std::vector<Entry>& entries);
  bool has_noted_holes() const { return has_noted_holes_; }

  // Stores what has been noted, durably, and returns the runs for the next checkpoint.
  Result<state::LedgerRuns> Store(int64_t generation);

 private:
  const Context& context_;
  hudi::MergeRule rule_;
  state::Ledger ledger_;
  state::LedgerRuns runs_;
  int64_t now_ms_;
  int64_t until_ms_;
  spine::Spine recalled_;
  spine::Spine noted_;
  int64_t arrival_ = 0;
  bool has_noted_holes_ = false;
};

// Copies those columns of the versions, which may be of many chunks.
Result<Chunk> GatherVersions(std::span<const VersionRef* const> versions, size_t begin_column,
                             size_t end_column, arrow::MemoryPool* pool);

// The row that a stream's latest event has deleted. The next event may give it a new key, and leave
// out its large values.
struct DeletedRow {
  std::string position;                        // Of the delete.
  std::string unknown;                         // Its holes, as HolesToText gives them.
  std::shared_ptr<arrow::RecordBatch> values;  // With the table's columns as they then were.

  static Result<std::optional<DeletedRow>> Load(const Context& context,
                                                const state::LedgerRuns& runs);
  Result<state::LedgerRuns> Store(const Context& context, int64_t generation) const;
};

}  // namespace weir::ingest
