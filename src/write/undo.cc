#include "write/undo.h"

#include "base/log.h"
#include "format/markers.h"
#include "write/metadata_commit.h"
#include "write/metadata_upkeep.h"
#include "write/written_files.h"

namespace weir {
namespace {

// Where the markers may have gone before the files, only a listing can tell.
Result<FilesByPartition> FindFilesOfWrite(const Context& context, const Snapshot& snapshot,
                                          const std::string& instant, bool trust_markers) {
  ARROW_ASSIGN_OR_RAISE(FilesByPartition marked, FindMarkedFiles(context, snapshot, instant));
  if (trust_markers || !marked.empty()) return marked;
  ARROW_ASSIGN_OR_RAISE(UndoneFiles listed, FindFilesOf(context, snapshot, {instant}));
  return std::move(listed[instant]);
}

}  // namespace

// Each step leaves a table that Hudi reads rightly: a write is pending before it loses files, and
// has lost them before it leaves the timeline.
Status Undo(Job& job, const Snapshot& snapshot, const Instant& undo,
            const std::vector<Instant>& targets, const UndoneFiles& files) {
  Storage& storage = job.storage();
  const TableConfig& config = snapshot.config;
  ARROW_RETURN_NOT_OK(job.Publish(undo.Inflight(), config, ""));
  ARROW_ASSIGN_OR_RAISE(const Timeline timeline, Timeline::List(storage, config));
  std::vector<std::string> inflight;
  std::vector<std::string> requested;
  std::vector<std::string> times = {undo.time};
  for (const Instant& target : targets) {
    times.push_back(target.time);
    const Instant* listed = timeline.FindWrite(target.time);
    if (listed == nullptr) continue;
    if (listed->completed()) {
      ARROW_RETURN_NOT_OK(job.Publish(listed->Inflight(), config, ""));
      ARROW_RETURN_NOT_OK(storage.Delete({InstantPath(*listed, config.version)}));
    }
    inflight.push_back(InstantPath(listed->Inflight(), config.version));
    // Hudi rolls a compaction back in order to run it again.
    if (undo.action == "restore" || listed->action != "compaction") {
      requested.push_back(InstantPath(listed->Requested(), config.version));
    }
  }
  ARROW_RETURN_NOT_OK(ChangeMetadata(job, config, timeline));
  ARROW_RETURN_NOT_OK(RetractFromMetadata(job, config, timeline, times));
  for (const auto& [time, of_target] : files) {
    ARROW_RETURN_NOT_OK(job.CheckLock());
    ARROW_RETURN_NOT_OK(undo.action == "restore"
                            ? storage.Delete(PathsOf(of_target))
                            : DeleteUncommitted(storage, config, PathsOf(of_target)));
  }
  ARROW_RETURN_NOT_OK(storage.Delete(inflight));
  ARROW_RETURN_NOT_OK(storage.Delete(requested));
  // What had completed may be in the metadata table's base file, and a rollback of Hudi's that we
  // finish may be of such a write.
  if (undo.action == "restore" || snapshot.timeline.Find(undo.time) != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const FileChanges gone, FindFilesGone(job, config, timeline));
    if (!gone.empty())
      ARROW_RETURN_NOT_OK(RecordInMetadata(job, config, timeline, undo.time, gone));
  }
  ARROW_ASSIGN_OR_RAISE(const std::string record,
                        SerializeUndone(job.context(), undo, targets, files));
  ARROW_RETURN_NOT_OK(job.Complete(snapshot, undo, record));
  for (const Instant& target : targets) ARROW_RETURN_NOT_OK(DeleteTraces(storage, target.time));
  return Status::OK();
}

Status RollBack(Job& job, const Snapshot& snapshot, const Instant& write, Liveness writer) {
  const Context& context = job.context();
  const bool trust_markers = writer != Liveness::kNoSign || write.state == InstantState::kRequested;
  UndoneFiles files;
  FilesByPartition& own = files[write.time];
  ARROW_ASSIGN_OR_RAISE(own, FindFilesOfWrite(context, snapshot, write.time, trust_markers));
  // The plan is what stops a writer that only seems dead. One that is dead may have filled the
  // disk.
  if (writer == Liveness::kEnded) {
    ARROW_RETURN_NOT_OK(DeleteUncommitted(job.storage(), snapshot.config, PathsOf(own)));
  }
  ARROW_ASSIGN_OR_RAISE(const std::string plan, SerializeRollbackPlan(context, write, own));
  ARROW_ASSIGN_OR_RAISE(const Instant rollback, job.Request(snapshot, "rollback", plan));
  ARROW_RETURN_NOT_OK(Undo(job, snapshot, rollback, {write}, files));
  Log(LogLevel::kInfo, Concat("rolled back the unfinished ", write.action, " ", write.time,
                              ", whose writer is gone"));
  return Status::OK();
}

Status FinishUndo(Job& job, const Snapshot& snapshot, const Instant& undo) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(const UndoPlan plan, ReadUndoPlan(context, undo, snapshot.config.version));
  if (plan.targets.empty()) {  // As Hudi does with a plan that was cut short.
    return job.storage().Delete({InstantPath(undo.Inflight(), snapshot.config.version),
                                 InstantPath(undo.Requested(), snapshot.config.version)});
  }
  std::set<std::string> times;
  for (const Instant& target : plan.targets) times.insert(target.time);
  UndoneFiles files;
  if (undo.action == "restore") {
    if (!plan.is_own) {
      return Unsupported(job.storage().Describe(""), " has an unfinished restore (", undo.time,
                         "); let Hudi finish it first");
    }
    ARROW_ASSIGN_OR_RAISE(files, FindFilesOf(context, snapshot, times));
  } else if (const Instant* target = snapshot.timeline.FindWrite(plan.targets[0].time)) {
    ARROW_ASSIGN_OR_RAISE(files[target->time], FindFilesOfWrite(context, snapshot, target->time,
                                                                /*trust_markers=*/false));
  }
  return Undo(job, snapshot, undo, plan.targets, files);
}

Status DeleteTraces(Storage& storage, const std::string& instant) {
  ARROW_RETURN_NOT_OK(storage.DeleteTree(MarkerFolder(instant)));
  return storage.Delete({HeartbeatPath(instant)});
}

}  // namespace weir
