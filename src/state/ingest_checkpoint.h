#pragma once

#include <nlohmann/json.hpp>
#include <set>

#include "hudi/timeline/timeline.h"
#include "state/change_ledger.h"

namespace weir::state {

// The name of the commit state that holds it.
constexpr const char* kCheckpointState = "ingest";

// How far one source has been applied.
struct SourcePosition {
  nlohmann::json mark;  // The source's own. Null before its first commit.
  LedgerRuns runs;
};

// All that the ingests of one table remember, as each of their commits has it.
struct Checkpoint {
  struct SourceState {
    SourcePosition position;
    nlohmann::json options;        // Those that later commands need not repeat.
    nlohmann::json envelope;       // What has been learnt from its events.
    std::string last_change_file;  // The latest of those that AWS DMS has named by their times.
  };

  int64_t generation = 0;  // Counts those commits.
  std::map<std::string, SourceState> sources;
  LedgerRuns changes;      // See RememberedChanges.
  bool has_holes = false;  // Whether those may have any.
  LedgerRuns deleted_row;  // See DeletedRow.
  HashedChanges hashed_changes;
  LedgerRuns load_bound;      // See FullLoad.
  bool is_past_load = false;  // Whether a file that is not of a full load has been applied.

  // Of the commit that it was loaded from, if any.
  std::string instant;

  static Result<Checkpoint> Load(const Context& context, const hudi::TableConfig& config,
                                 const hudi::Timeline& timeline);
  // Each that is current, or that a restore could bring back, by instant.
  static Result<std::vector<Checkpoint>> LoadHistory(const Context& context,
                                                     const hudi::TableConfig& config,
                                                     const hudi::Timeline& timeline);
  std::string Serialize() const;

  // The names of its ledgers' files: those that may hold a row or a key, and the others.
  std::set<std::string> FilesWithKeys() const;
  std::set<std::string> FilesWithoutKeys() const;
};

// Deletes the files of ledgers that no checkpoint names which is current, or which a restore could
// bring back. It spares those that a rival may be about to commit.
Status SweepLedgers(const Context& context, const hudi::TableConfig& config,
                    const hudi::Timeline& timeline);

}  // namespace weir::state
