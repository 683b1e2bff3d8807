#pragma once

#include <vector>

#include "config/context.h"
#include "hudi/row_versions.h"
#include "scan/changes/log_history.h"
#include "scan/selection.h"

namespace weir::scan {

// A file group just before some writes that follow each other, and just after them.
struct GroupStep {
  std::set<std::string> instants;
  std::string partition;
  struct State {
    Snapshot snapshot;
    std::optional<FileSlice> slice;
  };
  State before;
  State after;
  std::shared_ptr<LogHistory> history;  // Only where many steps append to the same slice.
};

// What the writes changed there: the kind of each change (see DiffRows) and then the query's
// columns, not yet filtered. The context must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadSliceChanges(const Context& context, const GroupStep& step,
                                                      const Selection& query);

struct DiffLayout {
  std::vector<size_t> identity;  // Two versions of a key are one if these columns are equal.
  std::vector<size_t> output;
};

// The changes that make `after` out of `before`. Both hold versions sorted by key; deletes among
// them are ignored. A change has its kind (insert, update_before, update_after or delete) and then
// the output columns, and an update's two rows are adjacent. The context must outlive the stream.
std::unique_ptr<ChunkStream> DiffRows(const Context& context, std::unique_ptr<ChunkStream> before,
                                      std::unique_ptr<ChunkStream> after, DiffLayout layout);

}  // namespace weir::scan
