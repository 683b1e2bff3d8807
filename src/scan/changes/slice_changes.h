#pragma once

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
};

// What the writes changed there: the kind of each change (see DiffRows) and then the query's
// columns, not yet filtered. The context must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadSliceChanges(const Context& context, const GroupStep& step,
                                                      const Selection& query);

}  // namespace weir::scan
