#pragma once

#include <memory>
#include <vector>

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

// A version's shape is the number of a list that says which payload columns it has.
using Shapes = std::vector<std::vector<bool>>;
// The two shapes that have every column.
constexpr size_t kBaseRowShape = 0;
constexpr size_t kWholeRecordShape = 1;

// Gives the live rows as versions. The input has its shapes as a last, int32 column. It is sorted
// by key, and has all versions of each: the log records in order, and then the base rows.
//
// As in Hudi, of two log records the winner gives the columns that it has and the loser the rest.
// What comes of all of them then meets the base row in the same way.
Result<Chunk> FoldPartialUpdates(const Chunk& versions, const Shapes& shapes, MergeRule rule,
                                 arrow::MemoryPool* pool);

}  // namespace weir::hudi
