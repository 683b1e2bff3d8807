#pragma once

#include "config/options.h"
#include "hudi/properties/config_files.h"
#include "scan/snapshot.h"
#include "txn/participant.h"

namespace weir::txn {

// One call that changes a table: what it works with, and its way to the lock and the timeline.
// For one thread at a time.
class Job {
 public:
  Job(Context context, Options options, const Participant& participant)
      : context_(std::move(context)), options_(std::move(options)), participant_(&participant) {}

  const Context& context() const { return context_; }
  const Options& options() const { return options_; }
  Storage& storage() const { return *context_.storage; }
  const Participant& participant() const { return *participant_; }

  // From now on, it takes the table to have these conventions.
  void Assume(Conventions conventions) {
    context_.conventions = std::make_shared<const Conventions>(std::move(conventions));
  }

  // The same job, with the lock if it has that, but with other options and their conventions.
  Job With(Options options) const;

  // The table's lock, held for as long as any result lives. So calls may nest.
  Result<std::shared_ptr<StorageLock>> Lock();
  bool holds_lock() const { return !lock_.expired(); }

  // Whether a retry would only wait again, as when its last wait for another writer ran out.
  bool gave_up_waiting() const { return gave_up_waiting_; }
  void GiveUpWaiting() { gave_up_waiting_ = true; }

  // The table as it is now. Fails if there is none, or if Weir must not write to it.
  Result<scan::Snapshot> Load() const;

  // These need the lock, and a timeline that was listed under it.

  // Later than any time on the timeline, and than any that it has given.
  Result<std::string> NextTime(const hudi::Timeline& timeline);
  // Keeps NextTime from giving an instant that the metadata table has used for itself.
  void AvoidTimesOf(const hudi::Timeline& metadata) { metadata_timeline_ = metadata; }
  // Creates the file of the instant's state.
  Status Publish(const hudi::Instant& instant, const hudi::TableConfig& config,
                 std::string_view content);
  // Returns a new instant in its requested state.
  Result<hudi::Instant> Request(const scan::Snapshot& snapshot, hudi::Action action,
                                std::string_view plan);
  // For an action that writes no data.
  Status Complete(const scan::Snapshot& snapshot, hudi::Instant instant, std::string_view record);
  // Fails unless the lock is held, and will be for one more request. Call it before what cannot be
  // undone.
  Status CheckLock() const;

 private:
  Context context_;
  Options options_;
  const Participant* participant_;
  std::weak_ptr<StorageLock> lock_;
  bool gave_up_waiting_ = false;
  std::string last_time_;
  hudi::Timeline metadata_timeline_;
};

}  // namespace weir::txn
