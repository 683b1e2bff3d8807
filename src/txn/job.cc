#include "txn/job.h"

#include "base/interrupt.h"
#include "txn/refusals.h"
#include "txn/table_lock.h"

namespace weir::txn {

Result<std::shared_ptr<TableLock>> Job::Lock() {
  if (auto held = lock_.lock()) return held;
  PrepareForStop();
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  const StopScope scope(context_.executor->cancelled());
  auto taken = storage().is_object_store() ? TakeLease(*this) : TakeFileLock(*this);
  gave_up_waiting_ = Is(ErrorKind::kConflict, taken.status());
  if (taken.ok()) lock_ = *taken;
  return taken;
}

Result<scan::Snapshot> Job::Load() const {
  ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot,
                        scan::Snapshot::LoadExisting(context_, lock_.lock().get()));
  ARROW_RETURN_NOT_OK(At(storage().Describe(""), CheckWritable(snapshot.config)));
  return snapshot;
}

}  // namespace weir::txn
