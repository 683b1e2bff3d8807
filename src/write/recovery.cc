#include "write/recovery.h"

#include "format/instant_time.h"
#include "format/rewrite_plan.h"
#include "write/undo.h"
#include "write/written_files.h"

namespace weir {
namespace {

using Repair = std::function<Status()>;

bool IsPending(const Snapshot& snapshot, const std::string& time) {
  const Instant* instant = snapshot.timeline.Find(time);
  return instant != nullptr && !instant->completed();
}

// Of an instant that is not pending. A writer that was taken for dead may have written on.
Status RemoveLeftovers(Job& job, const Snapshot& snapshot, const std::string& instant) {
  if (!snapshot.timeline.IsCommitted(instant)) {
    ARROW_ASSIGN_OR_RAISE(const FilesByPartition files,
                          FindMarkedFiles(job.context(), snapshot, instant));
    ARROW_RETURN_NOT_OK(DeleteUncommitted(job.storage(), snapshot.config, PathsOf(files)));
  }
  return DeleteTraces(job.storage(), instant);
}

// Empty if there is nothing to do. It refers to the arguments.
Result<Repair> NextRepair(Job& job, const Snapshot& snapshot, const Heartbeats& heartbeats) {
  const int version = snapshot.config.version;
  for (const Instant& instant : snapshot.timeline.instants()) {
    if (instant.completed() || heartbeats.IsAlive(instant.time)) continue;
    // What it undoes must not get a second rollback.
    if (instant.action == "rollback" && MayBeInSparksHands(job, snapshot, instant)) return Repair();
    if (instant.action == "rollback" || instant.action == "restore") {
      return Repair([&] { return FinishUndo(job, snapshot, instant); });
    }
    if (instant.action == "savepoint") {
      return Repair([&, version] { return job.storage().Delete({InstantPath(instant, version)}); });
    }
  }
  for (const Instant& instant : snapshot.timeline.instants()) {
    const Liveness writer = heartbeats.Of(instant.time);
    if (!instant.is_pending_write() || instant.action.ends_with("compaction") ||
        writer == Liveness::kAlive) {
      continue;
    }
    if (IsLeftToSpark(job, snapshot, heartbeats, instant)) continue;
    ARROW_ASSIGN_OR_RAISE(const RewritePlan plan, ReadRewritePlan(job.context(), instant, version));
    // Hudi plans a clustering in one job, and runs it in another.
    if (!plan.slices.empty() && !plan.is_own) continue;
    return Repair([&, writer] { return RollBack(job, snapshot, instant, writer); });
  }
  for (const auto& [time, writer] : heartbeats.all()) {
    if (writer == Liveness::kAlive || IsPending(snapshot, time)) continue;
    return Repair([&, instant = time] { return RemoveLeftovers(job, snapshot, instant); });
  }
  return Repair();
}

}  // namespace

bool MayBeInSparksHands(const Job& job, const Snapshot& snapshot, const Instant& pending) {
  return snapshot.config.is_beside_spark &&
         pending.time > FormatInstantTime(
                            job.context().clock->Now() - job.options().concurrency.spark_patience(),
                            snapshot.timeline.zone());
}

bool IsLeftToSpark(const Job& job, const Snapshot& snapshot, const Heartbeats& heartbeats,
                   const Instant& write) {
  return !heartbeats.IsOfWeir(write.time) && MayBeInSparksHands(job, snapshot, write);
}

Result<Snapshot> LoadRecovered(Job& job) {
  std::shared_ptr<StorageLock> lock;
  while (true) {
    // In this order, since a writer that gives up removes its heartbeat last.
    ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
    ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, job.Load());
    ARROW_ASSIGN_OR_RAISE(const Repair repair, NextRepair(job, snapshot, heartbeats));
    if (!repair) return snapshot;
    // Without the lock, a writer that has just begun looks like one that has died.
    ARROW_RETURN_NOT_OK(lock != nullptr ? repair() : job.Lock().Value(&lock));
  }
}

Status SweepMarkers(Job& job, const Snapshot& snapshot) {
  ARROW_ASSIGN_OR_RAISE(const auto folders, job.storage().List(kMarkerRoot));
  for (const FileEntry& folder : folders) {
    if (!IsInstantTime(folder.name) || IsPending(snapshot, folder.name)) continue;
    ARROW_RETURN_NOT_OK(RemoveLeftovers(job, snapshot, folder.name));
  }
  return Status::OK();
}

}  // namespace weir
