#pragma once

#include "ingest/sources/source.h"
#include "state/ingest_checkpoint.h"
#include "weir/ingest.h"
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

// What those two share. `debezium` has studied the batch, if that has its events.
std::shared_ptr<input::RowSource> SourceOfBatch(const BatchWrite& write, input::TextHooks hooks,
                                                const Debezium* debezium = nullptr);
write::WriteRequest RequestFor(const BatchWrite& write, input::RowSource& rows);
// Null unless the source vouches for the order.
const OrderedRows* OrderOf(const Source::Batch& batch);

// What a later command need not repeat: how a source spells its values, and its kind of changes.
inline bool HasChanges(const IngestOptions& options) {
  return options.envelope != Envelope::kNone || !options.op_column.empty();
}

nlohmann::json OptionsToRemember(const IngestOptions& options);

// Fills in those that are not given. A new source is a stream of changes if another one is.
void RecallOptions(const state::Checkpoint& checkpoint, const std::string& source,
                   IngestOptions& options);

}  // namespace weir::ingest
