#pragma once

#include "engine/engine.h"
#include "ingest/sources/source.h"

namespace weir::ingest {

// A table that one source fills. Each commit has a batch, and the source's position after it. For
// one thread at a time.
class TableSink {
 public:
  // One batch on its way into one commit.
  struct Offer {
    const Source::Batch& batch;
    bool is_last_chance = false;  // What is not committed is lost.
    bool may_grow = false;        // If it is too little, it will be offered again with more input.
    // As Source::PositionAfter.
    std::function<Result<state::SourcePosition>(int64_t generation)> position_after;
  };
  enum class Outcome : uint8_t {
    kCommitted,
    kTooLittle,   // It has nothing to make a missing table of, or it may grow and lacks values.
    kSuperseded,  // A rival came first. Go on from position(), which may have moved.
  };
  struct Receipt {
    Outcome outcome;
    WriteResult write;  // Of kCommitted.
  };

  // `source` is the name under which the checkpoint has the source.
  TableSink(engine::Engine table, std::string source, IngestOptions options);

  // Loads the checkpoint, and with it the options that the table remembers. It fails if the table
  // cannot be written to with those. `has_tombstones` is for a source that deletes without
  // being a stream of changes.
  Status Open(bool has_tombstones = false);
  // Publishes and syncs, since the run before may have been killed after its last commit. A
  // `failure` of that does not keep the table from being written to.
  Status CatchUpForms(Status& failure);
  Result<Receipt> Commit(const Offer& offer);

  const Context& context() const { return context_; }
  const IngestOptions& options() const { return options_; }
  // As it was before the latest commit. Empty if there was no table.
  const std::optional<scan::Snapshot>& stored() const { return stored_; }
  const state::Checkpoint& checkpoint() const { return checkpoint_; }
  const state::SourcePosition& position() { return checkpoint_.sources[source_].position; }

 private:
  Status LoadTable();
  Status LoadCheckpoint();
  Result<engine::Engine> TableToWrite() const;
  Result<std::optional<WriteResult>> Write(const Offer& offer, state::Checkpoint& next);

  const engine::Engine table_;
  const std::string source_;
  IngestOptions options_;
  const Context context_;
  std::optional<scan::Snapshot> stored_;
  bool is_adopted_ = false;
  state::Checkpoint checkpoint_;
  int losses_ = 0;
};

}  // namespace weir::ingest
