#pragma once

#include "config/options.h"
#include "scan/snapshot.h"
#include "txn/participant.h"

namespace weir::txn {

// One call that changes a table: what it works with, and its way to the lock. For one thread at a
// time, and not to be moved while it holds the lock.
class Job {
 public:
  Job(Context context, Options options, const Participant& participant,
      state::Settings settings = {})
      : context_(std::move(context)),
        options_(std::move(options)),
        participant_(&participant),
        settings_(std::move(settings)) {}

  const Context& context() const { return context_; }
  const Options& options() const { return options_; }
  Storage& storage() const { return *context_.storage; }
  const Participant& participant() const { return *participant_; }
  // The table's, as the job last read or wrote them.
  const state::Settings& settings() const { return settings_; }

  // From now on, it takes the table to have these conventions.
  void Assume(Conventions conventions) {
    context_.conventions = std::make_shared<const Conventions>(std::move(conventions));
  }

  // While a result lives, further calls share it, so that a whole write can run under the lock.
  Result<std::shared_ptr<TableLock>> Lock();
  bool holds_lock() const { return !lock_.expired(); }

  // Whether a retry would only wait again, as when its last wait for another writer ran out.
  bool gave_up_waiting() const { return gave_up_waiting_; }
  void GiveUpWaiting() { gave_up_waiting_ = true; }

  // The table as it is now. Fails if there is none, or if Weir must not write to it.
  Result<scan::Snapshot> Load() const;

 private:
  friend class TableLock;

  Context context_;
  Options options_;
  const Participant* participant_;
  state::Settings settings_;
  std::weak_ptr<TableLock> lock_;
  bool gave_up_waiting_ = false;
  std::string last_time_;
  hudi::Timeline metadata_timeline_;
};

}  // namespace weir::txn
