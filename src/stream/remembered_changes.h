#pragma once

#include "services/change_ledger.h"
#include "spine/spine.h"
#include "stream/row_state.h"

namespace weir::stream {

// What a late event must be judged by, and the table cannot tell: that a key was deleted, how
// old the values are that a row has kept, and that a row is no longer that of a full load.
class RememberedChanges {
 public:
  // Walks them in key order.
  class Cursor {
   public:
    Cursor(std::unique_ptr<ChunkStream> versions, int64_t now_ms)
        : versions_(std::move(versions)), now_ms_(now_ms) {}
    // Nothing if there is none, or no longer.
    Result<VersionRef> Find(std::string_view key);

   private:
    std::unique_ptr<ChunkStream> versions_;
    int64_t now_ms_;
    VersionRef at_;
  };

  // The context must outlive it.
  RememberedChanges(const Context& context, const Snapshot& table, LedgerRuns runs,
                    std::chrono::seconds keep_for);

  // Lets what follows see those versions of `hashed` whose keys are among those of the events.
  Status Recall(const HashedChanges& hashed, const Spine& events);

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

  // Durably. Returns the runs for the next checkpoint.
  Result<LedgerRuns> Store(int64_t generation);

 private:
  const Context& context_;
  MergeRule rule_;
  Ledger ledger_;
  LedgerRuns runs_;
  int64_t now_ms_;
  int64_t until_ms_;
  Spine recalled_;
  Spine noted_;
  int64_t arrival_ = 0;
  bool has_noted_holes_ = false;
};

// Copies those columns of the versions, which may be of many chunks.
Result<Chunk> GatherVersions(std::span<const VersionRef* const> versions, size_t begin_column,
                             size_t end_column, arrow::MemoryPool* pool);

}  // namespace weir::stream
