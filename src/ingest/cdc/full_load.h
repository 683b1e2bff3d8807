#pragma once

#include "ingest/cdc/remembered_changes.h"

namespace weir::ingest {

// Lets every change beat the rows of a full load, although DMS stamps those with the time that it
// copied them, which may be later than a change that was made meanwhile.
//
// It keeps the bound: the greatest ordering value of a loaded row. Each change up to the bound is
// remembered, so a stored row up to the bound that is not remembered is one of the load.
class FullLoad {
 public:
  // Both arguments must outlive it.
  FullLoad(const Context& context, const scan::Snapshot& table);

  Status Load(const state::LedgerRuns& runs);
  // For a table whose rows are all of a load that left no bound.
  Status TakeBoundFromTable();
  // Stores the bound durably, and returns the runs for the next checkpoint.
  Result<state::LedgerRuns> Store(int64_t generation) const;

  bool has_bound() const { return static_cast<bool>(bound_); }
  // Whether a stored row of the load may have that version's ordering value, or a greater one.
  bool MayBeStored(const VersionRef& version) const { return Reaches(bound_, version); }
  // Whether a loaded row, stored or of this batch, may have that ordering value or a greater one.
  bool Reaches(const VersionRef& version) const { return Reaches(next_bound_, version); }

  // Call it for each loaded row of the batch.
  void Raise(const VersionRef& loaded);
  // For a load that comes after changes: remembers those that the bound has just passed.
  Status NotePassedChanges(RememberedChanges& remembered) const;

 private:
  bool Reaches(const VersionRef& bound, const VersionRef& version) const;
  // Gives the table's rows as versions without a payload.
  Status ForEachStored(const std::function<Status(const VersionRef&)>& visit,
                       const std::function<Status()>& end_chunk) const;

  const Context& context_;
  const scan::Snapshot& table_;
  hudi::MergeRule rule_;
  state::Ledger ledger_;
  state::LedgerRuns runs_;
  VersionRef bound_;
  VersionRef next_bound_;
  bool is_raised_ = false;
};

}  // namespace weir::ingest
