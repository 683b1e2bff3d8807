#include "txn/recovery.h"

#include "base/interrupt.h"
#include "hudi/markers.h"
#include "hudi/timeline/instant_time.h"
#include "hudi/timeline/rewrite_plan.h"
#include "txn/refusals.h"
#include "txn/undo.h"
#include "txn/written_files.h"

namespace weir::txn {
namespace {

using Repair = std::function<Status(const TableLock&)>;

bool IsPending(const scan::Snapshot& snapshot, const std::string& time) {
  const hudi::Instant* instant = snapshot.timeline.Find(time);
  return instant != nullptr && !instant->completed();
}

// A writer that was taken for dead may have written on.
Status RemoveLeftovers(const TableLock& lock, const scan::Snapshot& snapshot,
                       const std::string& instant) {
  WEIR_ASSERT(!IsPending(snapshot, instant));
  if (!snapshot.timeline.IsCommitted(instant)) {
    ARROW_ASSIGN_OR_RAISE(const hudi::FilesByPartition files,
                          FindMarkedFiles(lock.context(), snapshot, instant));
    ARROW_RETURN_NOT_OK(DeleteUncommitted(lock.storage(), snapshot.config, hudi::PathsOf(files)));
  }
  return DeleteTraces(lock.storage(), instant);
}

// Empty if there is nothing to do. It refers to the arguments.
Result<Repair> NextRepair(const Job& job, const scan::Snapshot& snapshot,
                          const Heartbeats& heartbeats) {
  const int version = snapshot.config.version;
  for (const hudi::Instant& instant : snapshot.timeline.instants()) {
    if (instant.completed() || heartbeats.IsAlive(instant.time)) continue;
    // What it undoes must not get a second rollback.
    if (instant.action == hudi::Action::kRollback && MayBeInSparksHands(job, snapshot, instant))
      return Repair();
    if (instant.action == hudi::Action::kRollback || instant.action == hudi::Action::kRestore) {
      return Repair([&](auto& lock) { return FinishUndo(lock, snapshot, instant); });
    }
    if (instant.action == hudi::Action::kSavepoint) {
      return Repair([&, version](auto& lock) {
        return lock.storage().Delete({hudi::InstantPath(instant, version)});
      });
    }
  }
  for (const hudi::Instant& instant : snapshot.timeline.instants()) {
    const Liveness writer = heartbeats.Of(instant.time);
    if (!instant.is_pending_write() || instant.is_compaction() || writer == Liveness::kAlive) {
      continue;
    }
    if (IsLeftToSpark(job, snapshot, heartbeats, instant)) continue;
    ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan plan,
                          hudi::ReadRewritePlan(job.context(), instant, version));
    // Hudi plans a clustering in one job, and runs it in another.
    if (!plan.slices.empty() && !plan.is_own) continue;
    return Repair([&, writer](auto& lock) { return RollBack(lock, snapshot, instant, writer); });
  }
  for (const auto& [time, writer] : heartbeats.all()) {
    if (writer == Liveness::kAlive || IsPending(snapshot, time)) continue;
    return Repair([&, &left = time](auto& lock) { return RemoveLeftovers(lock, snapshot, left); });
  }
  return Repair();
}

bool LostToRival(const Job& job, const scan::Snapshot& snapshot, const Status& status) {
  if (Is(ErrorKind::kConflict, status)) return !job.gave_up_waiting();
  return scan::LacksFile(status) && snapshot.IsOutdated(job.context());
}

}  // namespace

bool MayBeInSparksHands(const Job& job, const scan::Snapshot& snapshot,
                        const hudi::Instant& pending) {
  return snapshot.config.is_beside_spark &&
         pending.time > hudi::FormatInstantTime(
                            job.context().clock->Now() - job.options().concurrency.spark_patience(),
                            snapshot.timeline.zone());
}

bool IsLeftToSpark(const Job& job, const scan::Snapshot& snapshot, const Heartbeats& heartbeats,
                   const hudi::Instant& write) {
  return !heartbeats.IsOfWeir(write.time) && MayBeInSparksHands(job, snapshot, write);
}

Result<scan::Snapshot> LoadRecovered(Job& job) {
  // An older one would make a conflict likelier than is worth two round trips.
  constexpr std::chrono::seconds kMostAge(2);
  if (auto first = std::exchange(job.first_look(), std::nullopt);
      first && std::chrono::steady_clock::now() < first->when + kMostAge) {
    ARROW_ASSIGN_OR_RAISE(const Repair repair, NextRepair(job, first->snapshot, first->heartbeats));
    if (!repair && CheckWritable(first->snapshot.config).ok()) return std::move(first->snapshot);
  }
  std::shared_ptr<TableLock> lock;
  while (true) {
    // In this order, since a writer that gives up removes its heartbeat last.
    ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
    ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, job.Load());
    ARROW_ASSIGN_OR_RAISE(const Repair repair, NextRepair(job, snapshot, heartbeats));
    if (!repair) return snapshot;
    // Without the lock, a writer that has just begun looks like one that has died.
    ARROW_RETURN_NOT_OK(lock != nullptr ? repair(*lock) : job.Lock().Value(&lock));
  }
}

Status SweepMarkers(const TableLock& lock, const scan::Snapshot& snapshot) {
  ARROW_ASSIGN_OR_RAISE(const auto folders, lock.storage().List(hudi::kMarkerRoot));
  for (const FileEntry& folder : folders) {
    if (!hudi::IsInstantTime(folder.name) || IsPending(snapshot, folder.name)) continue;
    ARROW_RETURN_NOT_OK(RemoveLeftovers(lock, snapshot, folder.name));
  }
  return Status::OK();
}

Result<int> RunAttempts(Job& job, const std::function<Status(scan::Snapshot)>& attempt) {
  constexpr int kOptimisticAttempts = 2;
  const Concurrency& options = job.options().concurrency;
  std::chrono::steady_clock::duration longest{};
  bool takes_lock = false;
  for (int retries = 0;; ++retries) {
    std::shared_ptr<TableLock> lock;
    takes_lock = !takes_lock && retries >= kOptimisticAttempts && longest < options.lock_wait() / 2;
    if (takes_lock) ARROW_RETURN_NOT_OK(job.Lock().Value(&lock));
    const auto start = std::chrono::steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, LoadRecovered(job));
    const Status status = attempt(snapshot);
    if (status.ok()) return retries;
    if (!LostToRival(job, snapshot, status)) return status;
    if (retries >= options.retries) {
      return status.WithMessage(status.message(), "; nothing was committed in ", retries + 1,
                                retries == 0 ? " attempt" : " attempts", ", so try again");
    }
    lock = nullptr;
    longest = std::max(longest, std::chrono::steady_clock::now() - start);
    const uint64_t most_ms = uint64_t{10} << std::min(retries, 9);
    ARROW_RETURN_NOT_OK(
        Pause(std::chrono::milliseconds(job.context().random->NextBits() % most_ms)));
  }
}

}  // namespace weir::txn
