#pragma once

#include "ingest/sources/source.h"
#include "write/table_write.h"

namespace weir::ingest {

// One batch of a source, on its way into one commit.
struct BatchWrite {
  const engine::Engine& table;
  const IngestOptions& options;
  const std::optional<scan::Snapshot>& stored;
  const Source::Batch& batch;
  bool is_last_chance;  // What it does not commit is lost.
  bool may_grow;        // If it is too little, it will be tried again with more input.
  // What the commit will hold. A write of changes updates the parts that are about those.
  state::Checkpoint& next;
  state::Checkpoint::SourceState& source;  // Within that.
  // Call it last. It gives a request the checkpoint, and `check` as a further condition.
  std::function<Status(write::WriteRequest&,
                       std::function<Result<bool>(const scan::Snapshot&)> check)>
      seal;
};

// The result is `repeated` if the batch must be tried again on the table as it is now. It is empty
// if the batch is too little: it has nothing to make a missing table of, or it may grow and lacks
// values.
Result<std::optional<WriteResult>> WriteRows(const BatchWrite& write);
Result<std::optional<WriteResult>> WriteChanges(const BatchWrite& write);

}  // namespace weir::ingest
