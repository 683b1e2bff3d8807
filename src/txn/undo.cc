#include "txn/undo.h"

#include "base/log.h"
#include "hudi/markers.h"
#include "txn/written_files.h"

namespace weir::txn {
namespace {

// Where the markers may have gone before the files, only a listing can tell.
Result<hudi::FilesByPartition> FindFilesOfWrite(const Context& context,
                                                const scan::Snapshot& snapshot,
                                                const std::string& instant, bool trust_markers) {
  ARROW_ASSIGN_OR_RAISE(hudi::FilesByPartition marked, FindMarkedFiles(context, snapshot, instant));
  if (trust_markers || !marked.empty()) return marked;
  ARROW_ASSIGN_OR_RAISE(hudi::UndoneFiles listed, FindFilesOf(context, snapshot, {instant}));
  return std::move(listed[instant]);
}

}  // namespace

// Each step leaves a table that Hudi reads rightly: a write is pending before it loses files, and
// has lost them before it leaves the timeline.
Status Undo(const TableLock& lock, const scan::Snapshot& snapshot, const hudi::Instant& undo,
            const std::vector<hudi::Instant>& targets, const hudi::UndoneFiles& files) {
  WEIR_ASSERT(undo.action == hudi::Action::kRollback || undo.action == hudi::Action::kRestore);
  Storage& storage = lock.storage();
  const hudi::TableConfig& config = snapshot.config;
  ARROW_RETURN_NOT_OK(lock.Publish(undo.Inflight(), config, ""));
  ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline,
                        hudi::Timeline::Load(storage, config, &lock));
  std::vector<std::string> inflight;
  std::vector<std::string> requested;
  std::vector<std::string> times = {undo.time};
  for (const hudi::Instant& target : targets) {
    times.push_back(target.time);
    const hudi::Instant* listed = timeline.FindWrite(target.time);
    if (listed == nullptr) continue;
    if (listed->completed()) {
      ARROW_RETURN_NOT_OK(lock.Publish(listed->Inflight(), config, ""));
      ARROW_RETURN_NOT_OK(storage.Delete({hudi::InstantPath(*listed, config.version)}));
    }
    inflight.push_back(hudi::InstantPath(listed->Inflight(), config.version));
    // Hudi rolls a compaction back in order to run it again.
    if (undo.action == hudi::Action::kRestore || listed->action != hudi::Action::kCompaction) {
      requested.push_back(hudi::InstantPath(listed->Requested(), config.version));
    }
  }
  ARROW_RETURN_NOT_OK(lock.job().participant().BeforeUndo(lock, config, timeline));
  ARROW_RETURN_NOT_OK(lock.job().participant().Retract(lock.job(), config, timeline, times));
  for (const auto& [time, of_target] : files) {
    ARROW_RETURN_NOT_OK(lock.CheckHeld());
    ARROW_RETURN_NOT_OK(undo.action == hudi::Action::kRestore
                            ? storage.Delete(hudi::PathsOf(of_target))
                            : DeleteUncommitted(storage, config, hudi::PathsOf(of_target)));
  }
  ARROW_RETURN_NOT_OK(storage.Delete(inflight));
  ARROW_RETURN_NOT_OK(storage.Delete(requested));
  // What had completed may be in the metadata table's base file, and a rollback of Hudi's that we
  // finish may be of such a write.
  if (undo.action == hudi::Action::kRestore || snapshot.timeline.Find(undo.time) != nullptr) {
    ARROW_RETURN_NOT_OK(lock.job().participant().RecordUndo(lock, config, timeline, undo.time));
  }
  ARROW_ASSIGN_OR_RAISE(const std::string record,
                        hudi::SerializeUndone(lock.context(), undo, targets, files));
  ARROW_RETURN_NOT_OK(lock.Complete(snapshot, undo, record));
  for (const hudi::Instant& target : targets)
    ARROW_RETURN_NOT_OK(DeleteTraces(storage, target.time));
  return Status::OK();
}

Status RollBack(const TableLock& lock, const scan::Snapshot& snapshot, const hudi::Instant& write,
                Liveness writer) {
  const Context& context = lock.context();
  const bool trust_markers =
      writer != Liveness::kNoSign || write.state == hudi::InstantState::kRequested;
  hudi::UndoneFiles files;
  hudi::FilesByPartition& own = files[write.time];
  ARROW_ASSIGN_OR_RAISE(own, FindFilesOfWrite(context, snapshot, write.time, trust_markers));
  // The plan is what stops a writer that only seems dead. One that is dead may have filled the
  // disk.
  if (writer == Liveness::kEnded) {
    ARROW_RETURN_NOT_OK(DeleteUncommitted(lock.storage(), snapshot.config, hudi::PathsOf(own)));
  }
  ARROW_ASSIGN_OR_RAISE(const std::string plan, hudi::SerializeRollbackPlan(context, write, own));
  ARROW_ASSIGN_OR_RAISE(const hudi::Instant rollback,
                        lock.Request(snapshot, hudi::Action::kRollback, plan));
  ARROW_RETURN_NOT_OK(Undo(lock, snapshot, rollback, {write}, files));
  Log(LogLevel::kInfo, Concat("rolled back the unfinished ", write.action, " ", write.time,
                              ", whose writer is gone"));
  return Status::OK();
}

Status FinishUndo(const TableLock& lock, const scan::Snapshot& snapshot,
                  const hudi::Instant& undo) {
  const Context& context = lock.context();
  ARROW_ASSIGN_OR_RAISE(const hudi::UndoPlan plan,
                        hudi::ReadUndoPlan(context, undo, snapshot.config.version));
  if (plan.targets.empty()) {  // As Hudi does with a plan that was cut short.
    return lock.storage().Delete({hudi::InstantPath(undo.Inflight(), snapshot.config.version),
                                  hudi::InstantPath(undo.Requested(), snapshot.config.version)});
  }
  std::set<std::string> times;
  for (const hudi::Instant& target : plan.targets) times.insert(target.time);
  hudi::UndoneFiles files;
  if (undo.action == hudi::Action::kRestore) {
    if (!plan.is_own) {
      return Unsupported(lock.storage().Describe(""), " has an unfinished restore (", undo.time,
                         "); let Hudi finish it first");
    }
    ARROW_ASSIGN_OR_RAISE(files, FindFilesOf(context, snapshot, times));
  } else if (const hudi::Instant* target = snapshot.timeline.FindWrite(plan.targets[0].time)) {
    ARROW_ASSIGN_OR_RAISE(files[target->time], FindFilesOfWrite(context, snapshot, target->time,
                                                                /*trust_markers=*/false));
  }
  return Undo(lock, snapshot, undo, plan.targets, files);
}

Status DeleteTraces(Storage& storage, const std::string& instant) {
  ARROW_RETURN_NOT_OK(storage.DeleteTree(hudi::MarkerFolder(instant)));
  return storage.Delete({HeartbeatPath(instant)});
}

}  // namespace weir::txn
