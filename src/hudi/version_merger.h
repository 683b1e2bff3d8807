#pragma once

#include <memory>

#include "base/executor.h"
#include "columns/gather.h"
#include "hudi/row_versions.h"

namespace weir::hudi {

struct ChangeCounts {
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t deletes = 0;
  int64_t further_copies = 0;  // The updates of a key that another update has counted.

  ChangeCounts& operator+=(const ChangeCounts& more) {
    inserts += more.inserts;
    updates += more.updates;
    deletes += more.deletes;
    further_copies += more.further_copies;
    return *this;
  }
};

// Applies changes to rows. Both streams hold versions in one layout, sorted by key, and the changes
// have each key once. It holds one chunk of each.
class VersionMerger : public ChunkStream {
 public:
  enum class Output : uint8_t {
    kPayload,   // The payload of the rows that are left.
    kVersions,  // The winning versions, deletes included.
  };

  // The streams must outlive the merger.
  VersionMerger(ChunkStream& rows, ChunkStream& changes, MergeRule rule, Output output,
                Executor& executor, arrow::MemoryPool* pool)
      : rows_{&rows},
        changes_{&changes},
        rule_(rule),
        output_(output),
        executor_(executor),
        pool_(pool) {}

  Result<std::optional<Chunk>> Next() override;

  // What the changes have done so far.
  const ChangeCounts& counts() const { return counts_; }

 private:
  struct Side {
    ChunkStream* stream;
    std::optional<Chunk> chunk;  // Empty at the end of the stream.
    Strings keys;
    int64_t at = 0;
    int64_t end = 0;

    Status Refill();
  };
  // A side's number as a source of picks.
  static constexpr size_t kRows = 0;
  static constexpr size_t kChanges = 1;

  void PickUntilOneSideEnds(Picks& picks);
  // Emits the current change, if the output has it. Returns whether it is a delete.
  bool PickChange(Picks& picks);

  Side rows_;
  Side changes_;
  MergeRule rule_;
  Output output_;
  Executor& executor_;
  arrow::MemoryPool* pool_;
  // A file may hold a key more than once, so a change stays current until a greater key comes.
  bool change_met_row_ = false;
  bool change_applied_ = false;
  ChangeCounts counts_;
};

}  // namespace weir::hudi
