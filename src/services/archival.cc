#include "base/profile.h"
#include "metadata/upkeep.h"
#include "scan/committed_files.h"
#include "scan/table_listing.h"
#include "services/retention.h"
#include "services/services.h"
#include "state/commit_state.h"
#include "state/delete_manifest.h"
#include "txn/archiving.h"
#include "txn/recovery.h"
#include "txn/spark_starts.h"

namespace weir::services {
namespace {

// The oldest commits that may go as far as the timeline can tell, followed by the first that stays.
// Empty if the table has no commit.
std::vector<hudi::Instant> CandidatesAndNext(const txn::Job& job, const hudi::TableConfig& config,
                                             const hudi::Timeline& timeline) {
  const ServicePolicy& policy = job.options().services;
  std::vector<hudi::Instant> commits = timeline.Commits();
  std::ranges::sort(commits, {}, &hudi::Instant::time);
  // The next compaction counts delta commits, and looks for the last compaction.
  const int64_t counted = config.merge_on_read() && policy.compacts != false
                              ? int64_t{policy.compact_after_commits.value_or(0)} + 1
                              : 0;
  int64_t count = std::ssize(commits) - std::max<int64_t>(policy.archive_down_to_commits, counted);
  const auto stop_at = [&](const auto& must_stay) {
    count = std::min(count, std::ranges::find_if(commits, must_stay) - commits.begin());
  };
  // It must find its rivals. And were no commit left before it, Hudi would count it as archived.
  const auto stop_at_write = [&](const std::string& time) {
    stop_at([&](const hudi::Instant& commit) { return commit.completion_time >= time; });
    count = std::min(count, std::ranges::lower_bound(commits, time, {}, &hudi::Instant::time) -
                                commits.begin() - 1);
  };
  if (const auto unshown = txn::EarliestUnshownInstant(job, config, timeline))
    stop_at_write(*unshown);
  for (const hudi::Instant& other : timeline.instants()) {
    if (other.is_pending_write()) {
      stop_at_write(other.time);
    } else if (!other.completed()) {
      stop_at([&](const hudi::Instant& commit) { return commit.time >= other.time; });
    } else if (const hudi::Instant* saved = other.action == hudi::Action::kSavepoint
                                                ? timeline.FindWrite(other.time)
                                                : nullptr) {
      // A restore must find what it undoes.
      stop_at([&](const hudi::Instant& commit) {
        return commit.time >= saved->time || commit.completion_time > saved->completion_time;
      });
    }
  }
  if (policy.cleans) {
    const hudi::Instant* earliest =
        EarliestRetained(timeline, ActiveRetention(policy, config), job.context().clock->Now());
    stop_at([&](const hudi::Instant& commit) {
      return earliest == nullptr || commit.time >= earliest->time;
    });
  }
  commits.resize(std::min(std::max<int64_t>(count, 0) + 1, std::ssize(commits)));
  return commits;
}

// Once it is archived, the groups that it replaced count again if they have any file left.
Result<bool> HasLeftFiles(const Context& context, const scan::Snapshot& snapshot,
                          const hudi::Instant& replacing) {
  std::set<hudi::FileGroupId> groups;
  for (const auto& [group, time] : *snapshot.replaced) {
    if (time == replacing.time) groups.insert(group);
  }
  const auto any_has_files = [&](const std::set<hudi::FileGroupId>& some) -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(const scan::GroupFiles listed, scan::ListChosenGroups(context, some));
    return std::ranges::any_of(listed, [](const auto& group) { return !group.second.empty(); });
  };
  // While the commit is retained, one partition shows that as well as all of an overwritten table.
  if (!groups.empty() && groups.begin()->partition != groups.rbegin()->partition) {
    ARROW_ASSIGN_OR_RAISE(const bool has_files, any_has_files({*groups.begin()}));
    if (has_files) return true;
  }
  return any_has_files(groups);
}

// The time of the first commit that stays. Empty if none can go. A dry run has no lock.
Result<std::string> FirstKept(const txn::Job& job, const txn::TableLock* lock,
                              const scan::Snapshot& snapshot) {
  const std::vector<hudi::Instant> commits =
      CandidatesAndNext(job, snapshot.config, snapshot.timeline);
  if (commits.size() < 2) return "";
  std::string end = commits.back().time;
  const ServicePolicy& policy = job.options().services;
  // Without a tally, inline cleaning goes by the active timeline.
  if (policy.cleans && !ArchivesRetainedCommits(policy, snapshot.config)) {
    ARROW_ASSIGN_OR_RAISE(const Uncleaned due,
                          Uncleaned::Find(job.context(), snapshot.config, snapshot.timeline, end));
    if (!due.first.empty()) end = due.first;
  }
  for (const hudi::Instant& commit : commits) {
    if (commit.time >= end || commit.action != hudi::Action::kReplaceCommit) continue;
    ARROW_ASSIGN_OR_RAISE(const bool must_stay, HasLeftFiles(job.context(), snapshot, commit));
    if (must_stay) end = commit.time;
  }
  if (end > commits.front().time && lock != nullptr) {
    ARROW_ASSIGN_OR_RAISE(
        const std::string limit,
        metadata::ArchivableBefore(*lock, snapshot.config, snapshot.timeline, end));
    // It may be that of a clean, and so fall between two commits.
    const auto after = std::ranges::upper_bound(commits, limit, {}, &hudi::Instant::time);
    end = after == commits.begin() ? "" : std::prev(after)->time;
  }
  return end > commits.front().time ? end : "";
}

// Deletes the staged files of killed writers. A live one's file is gone in a moment.
Status SweepStaging(const txn::Job& job) {
  if (job.storage().is_object_store()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto files, job.storage().List(state::kStagingFolder));
  std::vector<std::string> stale;
  for (const FileEntry& file : files) {
    if (file.modified + std::chrono::hours(1) < job.context().clock->Now())
      stale.push_back(JoinPath(state::kStagingFolder, file.name));
  }
  return job.storage().Delete(stale);
}

int64_t CommitsPerBatch(const ServicePolicy& policy) {
  return std::max(policy.archive_above_commits - policy.archive_down_to_commits, 1);
}

// Whether a batch may go as far as the timeline can tell. With `surely`, it must hold no overwrite
// or clustering, whose files may keep it back.
bool HasBatch(const txn::Job& job, const txn::OwnCommit& commit, bool surely) {
  const ServicePolicy& policy = job.options().services;
  if (std::cmp_less_equal(commit.timeline.CountCommits(), policy.archive_above_commits))
    return false;
  int64_t seen = 0;
  for (const hudi::Instant& instant : commit.timeline.instants()) {
    if (!instant.is_completed_write()) continue;
    if (!surely || ++seen > CommitsPerBatch(policy)) break;
    if (instant.action == hudi::Action::kReplaceCommit) return false;
  }
  return std::ssize(CandidatesAndNext(job, commit.config, commit.timeline)) >
         CommitsPerBatch(policy);
}

}  // namespace

Result<ServiceResult> Archive(txn::Job& job, bool dry_run) {
  const Context& context = job.context();
  std::shared_ptr<txn::TableLock> lock;
  if (!dry_run) ARROW_RETURN_NOT_OK(job.Lock().Value(&lock));
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot,
                        dry_run ? job.Load() : txn::LoadRecovered(job));
  const hudi::TableConfig& config = snapshot.config;
  ARROW_ASSIGN_OR_RAISE(const std::string end, FirstKept(job, lock.get(), snapshot));
  const std::vector<hudi::Instant> instants = txn::InstantsBefore(config, snapshot.timeline, end);
  ServiceResult result{.service = "archive", .instants = std::ssize(instants)};
  if (dry_run || instants.empty()) return result;

  BeginStage(JobStage::kArchival);
  std::vector<hudi::Instant> commits;
  std::ranges::copy_if(instants, std::back_inserter(commits), &hudi::Instant::writes_data);
  std::function<Status()> store_state;
  ARROW_RETURN_NOT_OK(context.SideBySide(
      {[&] { return txn::SweepMarkers(*lock, snapshot); }, [&] { return SweepStaging(job); },
       [&] { return state::SweepDeleteRuns(*lock, context, config, snapshot.timeline); },
       [&] {
         return state::PrepareToArchiveState(*lock, context, config, snapshot.timeline, commits,
                                             end)
             .Value(&store_state);
       },
       [&] {
         scan::StoreInventory(*lock, context, snapshot);
         return Status::OK();
       }}));
  ARROW_RETURN_NOT_OK(txn::MoveToArchive(*lock, context, config, instants));
  ARROW_RETURN_NOT_OK(store_state());
  return result;
}

bool EndsBatch(const txn::Job& job, const AfterWrite& write) {
  const ServicePolicy& policy = job.options().services;
  const auto batches_beyond = [&](size_t commits) {
    const int64_t beyond = static_cast<int64_t>(commits) - policy.archive_above_commits;
    return beyond <= 0 ? 0 : 1 + ((beyond - 1) / CommitsPerBatch(policy));
  };
  return batches_beyond(write.commit.timeline.CountCommits()) >
             batches_beyond(write.commits_before) ||
         (policy.archives && HasBatch(job, write.commit, /*surely=*/true));
}

Result<ServiceResult> ArchiveIfDue(txn::Job& job, const AfterWrite& write) {
  const std::vector<hudi::Instant>& instants = write.commit.timeline.instants();
  const bool has_cleaned = !instants.empty() && instants.back().action == hudi::Action::kClean;
  // Whether an overwrite still has its old files takes the lock and a listing to find out.
  const bool looks = has_cleaned || EndsBatch(job, write);
  if (!looks || !HasBatch(job, write.commit, /*surely=*/false)) return ServiceResult();
  return Archive(job, /*dry_run=*/false);
}

}  // namespace weir::services
