#pragma once

#include "base/mutex.h"
#include "spine/spilled_run.h"
#include "spine/weighted/stored_run.h"

namespace weir::spine {

// Under moderate pressure, an inserted chunk of this size or more goes to disk.
constexpr int64_t kMinStorageBytes = 10 * kMiB;

// The shards that a scan wants, both ends included.
struct ShardRange {
  uint32_t first;
  uint32_t last;
};

// Immutable sorted rows. They are one resident page, which the budget may move to disk at any time,
// or on disk already, or in a file that outlasts the process. Thread-safe.
class Run : public Spillable {
 public:
  // A place in a run.
  struct Position {
    PagePtr page;
    int64_t first_row = 0;  // Of the page, in the run.
    int64_t row = 0;        // In the page.
    bool is_resident = false;
  };

  // Keeps an inserted chunk where the spill rule says: with no pressure in memory, however large;
  // under moderate pressure on disk if it has kMinStorageBytes; under high pressure on disk.
  static Result<std::shared_ptr<Run>> Insert(const std::shared_ptr<Workspace>& work, Page rows);

  // An empty run, for Insert; or one that a merge has written.
  explicit Run(std::shared_ptr<Workspace> work, std::shared_ptr<const SpilledRun> spilled = nullptr)
      : work_(std::move(work)), headers_(work_->budget()), spilled_(std::move(spilled)) {}
  Run(std::shared_ptr<Workspace> work, std::shared_ptr<const StoredRun> stored)
      : work_(std::move(work)), headers_(work_->budget()), stored_(std::move(stored)) {}
  ~Run() override { work_->budget().RemoveResident(this, resident_bytes_); }

  // The first row from `row` on that is in one of `shards`.
  Result<std::optional<Position>> Seek(int64_t row, ShardRange shards) const;

  // spilled() and stored() are null while it is resident.
  std::shared_ptr<const SpilledRun> spilled() const;
  const std::shared_ptr<const StoredRun>& stored() const { return stored_; }
  // Its size when it was made, wherever it is now.
  int64_t bytes() const;

  // What a scan holds of it, once it is on disk: about its largest page.
  int64_t scan_bytes() const;

  Status Spill() override;

 private:
  std::shared_ptr<Workspace> work_;
  Reservation headers_;
  int64_t resident_bytes_ = 0;
  int64_t largest_row_bytes_ = 0;  // Set only by Insert.
  std::shared_ptr<const StoredRun> stored_;
  mutable Mutex mutex_;
  // At most one of the two is set.
  PagePtr resident_ GUARDED_BY(mutex_);
  std::shared_ptr<const SpilledRun> spilled_ GUARDED_BY(mutex_);
};

}  // namespace weir::spine
