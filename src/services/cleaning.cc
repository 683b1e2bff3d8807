#include "base/interrupt.h"
#include "base/log.h"
#include "base/profile.h"
#include "hudi/timeline/clean_records.h"
#include "metadata/commit.h"
#include "services/retention.h"
#include "services/services.h"
#include "txn/recovery.h"

namespace weir::services {
namespace {

// Bounds the memory of a plan, and of everyone who reads it.
constexpr int64_t kMostBytesPerClean = 12 * kMiB;

// A clean's record has the partition twice.
int64_t CleanedFileBytes(const std::string& partition) {
  return (2 * kKiB) + (20 * std::ssize(partition));
}

bool IsPendingClean(const hudi::Instant& instant) {
  return instant.action == hudi::Action::kClean && !instant.completed();
}

Status RunClean(const txn::TableLock& lock, const scan::Snapshot& snapshot,
                const hudi::Instant& clean, const hudi::CleanPlan& plan,
                std::string_view serialized_plan, ServiceResult& result) {
  ARROW_RETURN_NOT_OK(lock.Publish(clean.Inflight(), snapshot.config, serialized_plan));
  ARROW_RETURN_NOT_OK(lock.storage().Delete(hudi::PathsOf(plan.files)));
  ARROW_RETURN_NOT_OK(metadata::RecordInMetadata(lock, snapshot.config, snapshot.timeline,
                                                 clean.time, metadata::FilesRemoved(plan.files)));
  ARROW_ASSIGN_OR_RAISE(const std::string record,
                        hudi::SerializeClean(lock.context(), clean.time, plan));
  result.instant = clean.time;
  return lock.Complete(snapshot, clean, record);
}

Status PlanAndRunClean(const txn::TableLock& lock, const scan::Snapshot& snapshot,
                       const hudi::CleanPlan& plan, ServiceResult& result) {
  ARROW_RETURN_NOT_OK(CheckNotStopped());
  Reservation records(*lock.context().budget);
  int64_t bytes = 0;
  for (const auto& [partition, names] : plan.files)
    bytes += CleanedFileBytes(partition) * std::ssize(names);
  ARROW_RETURN_NOT_OK(records.Resize(bytes));
  ARROW_ASSIGN_OR_RAISE(const std::string serialized,
                        hudi::SerializeCleanPlan(lock.context(), plan));
  ARROW_ASSIGN_OR_RAISE(const hudi::Instant clean,
                        lock.Request(snapshot, hudi::Action::kClean, serialized));
  return RunClean(lock, snapshot, clean, plan, serialized, result);
}

const char* PolicyName(const Retention& retention) {
  return retention.age ? "KEEP_LATEST_BY_HOURS" : "KEEP_LATEST_COMMITS";
}

Result<ServiceResult> CleanBy(txn::Job& job, const Retention& retention, bool lists_all,
                              bool dry_run) {
  const Context& context = job.context();
  ServiceResult result{.service = "clean"};
  std::shared_ptr<txn::TableLock> lock;
  if (!dry_run) ARROW_RETURN_NOT_OK(job.Lock().Value(&lock));
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot,
                        dry_run ? job.Load() : LoadForCleaning(*lock, result));
  const hudi::Instant* earliest =
      EarliestRetained(snapshot.timeline, retention, context.clock->Now());
  if (earliest == nullptr) return result;
  ARROW_ASSIGN_OR_RAISE(
      const Uncleaned due,
      dry_run ? Uncleaned()
              : Uncleaned::Find(context, snapshot.config, snapshot.timeline, earliest->time));
  ARROW_ASSIGN_OR_RAISE(const Garbage garbage,
                        Garbage::Find(context, snapshot, earliest->time,
                                      lists_all ? std::nullopt : std::optional(due.partitions)));
  if (dry_run)
    return ServiceResult{
        .service = "clean", .files_deleted = garbage.count, .bytes_deleted = garbage.bytes};
  // A clean without files still records that those commits have been seen to.
  if (garbage.count == 0 && due.first.empty()) return result;
  ARROW_RETURN_NOT_OK(
      DeleteGarbage(*lock, snapshot, *earliest, PolicyName(retention), garbage, result));
  return result;
}

}  // namespace

Result<scan::Snapshot> LoadForCleaning(const txn::TableLock& lock, ServiceResult& result) {
  ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, txn::LoadRecovered(lock.job()));
  if (std::ranges::none_of(snapshot.timeline.instants(), IsPendingClean)) return snapshot;
  const int version = snapshot.config.version;
  for (const hudi::Instant& clean : snapshot.timeline.instants()) {
    if (!IsPendingClean(clean)) continue;
    ARROW_ASSIGN_OR_RAISE(const hudi::CleanPlan plan,
                          hudi::ReadCleanPlan(lock.context(), clean, version));
    if (!plan.is_own && txn::MayBeInSparksHands(lock.job(), snapshot, clean))
      return Conflict("Spark may still be running the clean ", clean.time, "; try again later");
    ARROW_ASSIGN_OR_RAISE(
        const std::string serialized,
        ReadWholeFile(lock.storage(), hudi::InstantPath(clean.Requested(), version)));
    ARROW_RETURN_NOT_OK(RunClean(lock, snapshot, clean, plan, serialized, result));
    result.files_deleted += std::ssize(hudi::PathsOf(plan.files));
  }
  return lock.job().Load();
}

Status DeleteGarbage(const txn::TableLock& lock, const scan::Snapshot& snapshot,
                     const hudi::Instant& earliest_retained, const std::string& policy,
                     const Garbage& garbage, ServiceResult& result) {
  BeginStage(JobStage::kDelete);
  const std::vector<hudi::Instant> commits = snapshot.timeline.Commits();
  hudi::CleanPlan plan{
      .earliest_retained = earliest_retained,
      .last_commit =
          commits.empty() ? "" : std::ranges::max(commits, {}, &hudi::Instant::time).time,
      .policy = policy,
      .is_partial = true};
  std::ranges::transform(snapshot.timeline.Savepoints(), std::back_inserter(plan.savepoints),
                         &hudi::Instant::time);
  int64_t planned_bytes = 0;
  for (const auto& [partition, names] : garbage.files) {
    for (const std::string& name : names) {
      if (planned_bytes >= kMostBytesPerClean) {
        ARROW_RETURN_NOT_OK(PlanAndRunClean(lock, snapshot, plan, result));
        plan.files.clear();
        planned_bytes = 0;
      }
      plan.files[partition].push_back(name);
      planned_bytes += CleanedFileBytes(partition);
    }
  }
  plan.is_partial = false;
  result.files_deleted += garbage.count;
  result.bytes_deleted += garbage.bytes;
  return PlanAndRunClean(lock, snapshot, plan, result);
}

Result<ServiceResult> Clean(txn::Job& job, const Retention& asked, bool dry_run) {
  ARROW_ASSIGN_OR_RAISE(const Retention retention, WithHolds(job, asked));
  return CleanBy(job, retention, /*lists_all=*/true, dry_run);
}

Status CheckRetentionIsKnown(txn::Job& job) {
  if (job.options().services.has_retention()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(job.context()));
  if (!config || config->created_by_weir) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const ServiceResult usual, Clean(job, Retention(), /*dry_run=*/true));
  if (usual.files_deleted == 0) return Status::OK();
  return InvalidInput(
      job.storage().Describe(""),
      ": Weir did not create this table, and cannot see how much history its owner keeps; give ",
      Option("retain"),
      ", or store hoodie.cleaner.commits.retained or hoodie.cleaner.hours.retained with ",
      CallTo("config"));
}

Result<ServiceResult> CleanIfDue(txn::Job& job, const AfterWrite& write) {
  const hudi::TableConfig& config = write.commit.config;
  const hudi::Timeline& timeline = write.commit.timeline;
  const ServicePolicy& policy = job.options().services;
  const bool has_pending = std::ranges::any_of(timeline.instants(), IsPendingClean);
  // A clean would cost more than a small commit, so it waits until the archival needs it.
  constexpr int64_t kSmallCommitBytes = 4 * kMiB;
  if (!has_pending && !policy.has_retention() && config.created_by_weir &&
      write.commit.bytes < kSmallCommitBytes &&
      std::ssize(timeline.Commits()) <= policy.archive_above_commits)
    return ServiceResult();
  ARROW_ASSIGN_OR_RAISE(const Retention retention, WithHolds(job, policy.retention()));
  if (!has_pending) {
    const hudi::Instant* earliest =
        EarliestRetained(timeline, retention, job.context().clock->Now());
    if (earliest == nullptr) return ServiceResult();
    // What fails here is tried again under the lock.
    const Result<Uncleaned> due = Uncleaned::Find(job.context(), config, timeline, earliest->time);
    if (due.ok() && due->first.empty()) return ServiceResult();
  }
  // Hudi keeps a table's retention in the job that writes it, where we cannot see it.
  if (!config.created_by_weir && !job.options().services.has_retention()) {
    Log(LogLevel::kWarning,
        "old files were not cleaned, as the table's owner may want more history than Weir's "
        "default; store hoodie.cleaner.commits.retained or hoodie.clean.automatic=false with " +
            CallTo("config"));
    return ServiceResult();
  }
  return CleanBy(job, retention, /*lists_all=*/false, /*dry_run=*/false);
}

}  // namespace weir::services
