#include "base/profile.h"
#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"
#include "services/due_groups.h"
#include "services/rewriting.h"
#include "services/service_parts.h"
#include "services/services.h"
#include "txn/instant_writer.h"
#include "txn/recovery.h"
#include "write/handles/handles.h"

namespace weir::services {
namespace {

// No value stands for all of the table's.
using Partitions = std::optional<std::set<std::string>>;

void KeepSlicesWithLogs(std::vector<scan::FileSlice>& slices) {
  std::erase_if(slices, [](const scan::FileSlice& slice) { return slice.logs.empty(); });
}

Result<std::vector<scan::FileSlice>> SlicesOfPlan(const Context& context,
                                                  const scan::Snapshot& snapshot,
                                                  const hudi::RewritePlan& plan) {
  std::set<hudi::FileGroupId> groups;
  for (const hudi::PlannedSlice& planned : plan.slices) groups.insert(planned.group);
  ARROW_ASSIGN_OR_RAISE(const scan::GroupFiles listed, scan::ListChosenGroups(context, groups));
  std::vector<scan::FileSlice> slices;
  for (const hudi::PlannedSlice& planned : plan.slices) {
    if (snapshot.IsReplaced(planned.group)) continue;
    scan::FileSlice& slice =
        slices.emplace_back(scan::FileSlice{.group = planned.group, .instant = planned.instant});
    std::set<std::string> wanted(planned.logs.begin(), planned.logs.end());
    if (!planned.base.empty()) wanted.insert(planned.base);
    for (const scan::DataFile& file : listed.at(planned.group)) {
      if (wanted.erase(file.name.ToString()) == 0) continue;
      (file.name.is_log() ? slice.logs.emplace_back() : slice.base.emplace()) = file;
    }
    // Hudi also plans with logs whose writes went on to fail.
    std::erase_if(wanted, [&](const std::string& text) {
      const std::optional<hudi::DataFileName> name = hudi::DataFileName::Parse(text);
      const std::string writer = name ? name->Writer(snapshot.config.version) : "";
      return !writer.empty() && name->is_log() &&
             !snapshot.timeline.IsCommitted(writer);  // NOLINT(*-optional-access)
    });
    if (wanted.empty()) continue;
    return Corrupt(context.storage->Describe(JoinPath(planned.group.partition, *wanted.begin())),
                   " is missing, and a pending compaction needs it; restore it from a backup");
  }
  return slices;
}

Result<std::vector<hudi::WriteStat>> CompactSlices(const txn::Job& job,
                                                   const scan::Snapshot& snapshot,
                                                   txn::InstantWriter& writer,
                                                   const std::vector<scan::FileSlice>& slices) {
  const auto compact = [&](write::TaskScope& scope, const scan::Projection& projection) {
    return write::CompactSlice(scope, slices[scope.number], projection);
  };
  return RunRewrites(job, snapshot, writer, slices.size(), compact);
}

enum class Resumes : uint8_t {
  kOwn,
  kUnstarted,  // Weir's plans, and those of Hudi's that are only requested.
  kAll,        // Any plan, unless an old Hudi may be running it.
};

// A compaction that nobody is running, or null. Without the lock, it may be one that just began.
Result<const hudi::Instant*> FindOrphanedPlan(const txn::Job& job, const hudi::TableConfig& config,
                                              const hudi::Timeline& timeline, Resumes resumes) {
  if (std::ranges::count(timeline.instants(), hudi::Action::kCompaction, &hudi::Instant::action) ==
      0)
    return nullptr;
  // Hudi 0.15, which writes only version 6, shows no sign of life while it compacts.
  if (resumes == Resumes::kAll && config.is_beside_spark && config.version == 6)
    resumes = Resumes::kUnstarted;
  ARROW_ASSIGN_OR_RAISE(const txn::Heartbeats heartbeats, txn::Heartbeats::Load(job));
  for (const hudi::Instant& instant : timeline.instants()) {
    if (instant.action != hudi::Action::kCompaction || heartbeats.IsAlive(instant.time)) continue;
    if (resumes == Resumes::kAll ||
        (resumes == Resumes::kUnstarted && instant.state == hudi::InstantState::kRequested)) {
      return &instant;
    }
    ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan plan,
                          hudi::ReadRewritePlan(job.context(), instant, config.version));
    if (plan.is_own) return &instant;
  }
  return nullptr;
}

// Runs orphaned plans, and then compacts the partitions that `choose` gives, with as many plans as
// that takes. Each is listed under the lock, so that no write completes between listing and plan.
Result<ServiceResult> ResumeAndPlan(
    txn::Job& job, Resumes resumes,
    const std::function<Result<Partitions>(const scan::Snapshot&)>& choose,
    const RemoteCompactor& remotely, const ServiceParts::Choose& keep_wanted = KeepSlicesWithLogs) {
  const Context& context = job.context();
  ServiceResult result{.service = "compact"};
  std::optional<ServiceParts> parts;
  for (bool has_more = true; has_more;) {
    BeginStage(JobStage::kPlan);
    ARROW_ASSIGN_OR_RAISE(auto lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, txn::LoadRecovered(job));
    ARROW_ASSIGN_OR_RAISE(const hudi::Instant* orphan,
                          FindOrphanedPlan(job, snapshot.config, snapshot.timeline, resumes));
    txn::Transaction transaction(job, snapshot,
                                 {.schema = snapshot.schema.data_avro, .is_service = true});
    std::vector<scan::FileSlice> slices;
    if (orphan == nullptr) {
      if (!parts) {
        ARROW_ASSIGN_OR_RAISE(Partitions partitions, choose(snapshot));
        parts.emplace(context, std::move(partitions), keep_wanted);
      }
      ARROW_ASSIGN_OR_RAISE(slices, parts->List(snapshot));
      has_more = parts->Advance();
      if (slices.empty()) continue;
      ARROW_RETURN_NOT_OK(CheckNoFileIsMissing(context, snapshot, slices));
      std::vector<hudi::PlannedSlice> planned;
      std::ranges::transform(slices, std::back_inserter(planned), ToPlanned);
      ARROW_ASSIGN_OR_RAISE(const std::string plan,
                            hudi::SerializeCompactionPlan(context, planned));
      ARROW_RETURN_NOT_OK(transaction.Begin(hudi::Action::kCompaction, plan));
    } else {
      ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan plan,
                            hudi::ReadRewritePlan(context, *orphan, snapshot.config.version));
      ARROW_ASSIGN_OR_RAISE(slices, SlicesOfPlan(context, snapshot, plan));
      ARROW_RETURN_NOT_OK(transaction.Resume(*lock, *orphan));
    }
    lock = nullptr;
    result.file_groups += std::ssize(slices);
    ARROW_ASSIGN_OR_RAISE(auto stats, remotely ? remotely(transaction, std::ssize(slices))
                                               : CompactSlices(job, snapshot, transaction, slices));
    ARROW_RETURN_NOT_OK(CommitRewrite(snapshot, transaction,
                                      {.operation = "COMPACT", .stats = std::move(stats)}, result));
  }
  return result;
}

// The delta commits that completed after the last compaction was planned.
struct Backlog {
  std::vector<hudi::Instant> commits;
  bool is_whole = false;  // If not, archived commits may belong to it too.

  explicit Backlog(const hudi::Timeline& timeline) {
    std::string last;
    for (const hudi::Instant& instant : timeline.instants()) {
      if (instant.Requested().action == hudi::Action::kCompaction) last = instant.time;
    }
    is_whole = !last.empty();
    commits = timeline.Commits();
    std::erase_if(commits, [&](const hudi::Instant& commit) {
      return commit.action != hudi::Action::kDeltaCommit || commit.completion_time <= last;
    });
  }
};

// Where it should look for logs now, by the count of commits. That is nowhere unless one is due.
Result<Partitions> DuePartitions(const txn::Job& job, const hudi::TableConfig& config,
                                 const hudi::Timeline& timeline) {
  const std::optional<int>& count = job.options().services.compact_after_commits;
  if (!count) return std::set<std::string>();
  const Backlog backlog(timeline);
  const int64_t due = *count;
  // A plan makes the writes that are under way start again, so it gives them a while.
  const bool waits = std::ranges::any_of(timeline.instants(), [](const hudi::Instant& instant) {
    return instant.is_pending_write() && instant.action == hudi::Action::kDeltaCommit;
  });
  if (std::ssize(backlog.commits) < (waits ? 2 * due : due)) return std::set<std::string>();
  ARROW_ASSIGN_OR_RAISE(auto partitions, PartitionsWrittenBy(job.context(), config, backlog.commits,
                                                             [](const hudi::WriteStat& stat) {
                                                               return stat.is_log();
                                                             }));
  return backlog.is_whole || partitions.empty() ? Partitions(std::move(partitions)) : std::nullopt;
}

}  // namespace

Result<ServiceResult> Compact(txn::Job& job, bool dry_run, const RemoteCompactor& remotely) {
  const auto all = [](const scan::Snapshot& snapshot) {
    return snapshot.config.merge_on_read() ? Partitions() : Partitions(std::in_place);
  };
  if (!dry_run) return ResumeAndPlan(job, Resumes::kAll, all, remotely);
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, job.Load());
  ServiceParts parts(job.context(), all(snapshot), KeepSlicesWithLogs);
  int64_t with_logs = 0;
  do {
    ARROW_ASSIGN_OR_RAISE(const auto slices, parts.List(snapshot));
    with_logs += std::ssize(slices);
  } while (parts.Advance());
  ARROW_ASSIGN_OR_RAISE(const txn::Heartbeats heartbeats, txn::Heartbeats::Load(job));
  const auto orphaned = std::ranges::count_if(snapshot.pending_compactions, [&](const auto& claim) {
    return !heartbeats.IsAlive(claim.second);
  });
  return ServiceResult{.service = "compact", .file_groups = with_logs + orphaned};
}

Result<std::vector<hudi::WriteStat>> CompactShare(txn::Job& job, const std::string& compaction,
                                                  size_t share, size_t shares) {
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, job.Load());
  txn::RemoteWriter writer(job, snapshot, compaction);
  ARROW_RETURN_NOT_OK(writer.CheckNotRolledBack());
  const hudi::Instant* instant = snapshot.timeline.FindWrite(writer.instant());
  if (instant == nullptr) return Conflict("the compaction ", writer.instant(), " has been undone");
  ARROW_ASSIGN_OR_RAISE(const hudi::RewritePlan whole,
                        hudi::ReadRewritePlan(job.context(), *instant, snapshot.config.version));
  hudi::RewritePlan own;
  for (size_t i = share; i < whole.slices.size(); i += shares)
    own.slices.push_back(whole.slices[i]);
  ARROW_ASSIGN_OR_RAISE(const auto slices, SlicesOfPlan(job.context(), snapshot, own));
  ARROW_ASSIGN_OR_RAISE(auto stats, CompactSlices(job, snapshot, writer, slices));
  ARROW_RETURN_NOT_OK(writer.Leave());
  return stats;
}

std::optional<int> CommitsUntilCompaction(const ServicePolicy& policy,
                                          const hudi::Timeline& timeline) {
  if (!policy.compact_after_commits) return std::nullopt;
  const auto made = static_cast<int>(Backlog(timeline).commits.size());
  return std::max(*policy.compact_after_commits - made, 1);
}

Result<ServiceResult> CompactIfDue(txn::Job& job, const AfterWrite& write) {
  const hudi::TableConfig& config = write.commit.config;
  const hudi::Timeline& timeline = write.commit.timeline;
  if (!config.merge_on_read()) return ServiceResult();
  // What fails here, such as a file that has just been archived, is tried again under the lock.
  const bool is_due =
      DuePartitions(job, config, timeline).ValueOr(std::nullopt) != std::set<std::string>();
  if (is_due) {
    return ResumeAndPlan(
        job, Resumes::kUnstarted,
        [&](const scan::Snapshot& snapshot) {
          return DuePartitions(job, snapshot.config, snapshot.timeline);
        },
        write.remotely);
  }
  ARROW_ASSIGN_OR_RAISE(const std::set<hudi::FileGroupId> groups,
                        GroupsDueForCompaction(job, write));
  if (groups.empty() &&
      FindOrphanedPlan(job, config, timeline, Resumes::kOwn).ValueOr(nullptr) == nullptr) {
    return ServiceResult();
  }
  std::set<std::string> partitions;
  for (const hudi::FileGroupId& group : groups) partitions.insert(group.partition);
  return ResumeAndPlan(
      job, groups.empty() ? Resumes::kOwn : Resumes::kUnstarted,
      [&](const scan::Snapshot&) { return Partitions(partitions); }, write.remotely,
      [&](std::vector<scan::FileSlice>& slices) {
        std::erase_if(slices, [&](const scan::FileSlice& slice) {
          return slice.logs.empty() || !groups.contains(slice.group);
        });
      });
}

}  // namespace weir::services
