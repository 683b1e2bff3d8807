#include "services/compaction.h"

#include "scan/slice_reader.h"
#include "scan/table_listing.h"
#include "services/rewriting.h"
#include "services/service_parts.h"
#include "write/base_handles.h"
#include "write/guest.h"
#include "write/recovery.h"

namespace weir {
namespace {

// No value stands for all of the table's.
using Partitions = std::optional<std::set<std::string>>;

void KeepSlicesWithLogs(std::vector<FileSlice>& slices) {
  std::erase_if(slices, [](const FileSlice& slice) { return slice.logs.empty(); });
}

Result<std::vector<FileSlice>> SlicesOfPlan(const Context& context, const Snapshot& snapshot,
                                            const RewritePlan& plan) {
  std::set<FileGroupId> groups;
  for (const PlannedSlice& planned : plan.slices) groups.insert(planned.group);
  ARROW_ASSIGN_OR_RAISE(const GroupFiles listed, ListChosenGroups(context, groups));
  std::vector<FileSlice> slices;
  for (const PlannedSlice& planned : plan.slices) {
    if (snapshot.IsReplaced(planned.group)) continue;
    FileSlice& slice =
        slices.emplace_back(FileSlice{.group = planned.group, .instant = planned.instant});
    std::set<std::string> wanted(planned.logs.begin(), planned.logs.end());
    if (!planned.base.empty()) wanted.insert(planned.base);
    for (const DataFile& file : listed.at(planned.group)) {
      if (wanted.erase(file.name.ToString()) == 0) continue;
      (file.name.is_log() ? slice.logs.emplace_back() : slice.base.emplace()) = file;
    }
    // Hudi also plans with logs whose writes went on to fail.
    std::erase_if(wanted, [&](const std::string& text) {
      const std::optional<DataFileName> name = DataFileName::Parse(text);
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

Result<std::vector<WriteStat>> CompactSlices(const Job& job, const Snapshot& snapshot,
                                             InstantWriter& writer,
                                             const std::vector<FileSlice>& slices) {
  const auto compact = [&](TaskScope& scope, const Projection& projection) {
    const FileSlice& slice = slices[scope.number];
    ARROW_ASSIGN_OR_RAISE(const auto rows, MergeSlice(scope.context, snapshot, slice, projection,
                                                      VersionMerger::Output::kPayload));
    return WriteNextBase(scope, slice, *rows);
  };
  return RunRewrites(job, snapshot, writer, slices.size(), compact);
}

Result<std::vector<WriteStat>> CompactWithCrew(const Crew& crew, Transaction& transaction,
                                               int64_t slices) {
  ARROW_RETURN_NOT_OK(transaction.AdmitGuests());
  ARROW_ASSIGN_OR_RAISE(const auto reports,
                        crew.run({{"step", "compact"},
                                  {"instant", transaction.instant()},
                                  {"parts", std::min<int64_t>(crew.parts, slices)}}));
  std::vector<WriteStat> stats;
  for (const nlohmann::json& report : reports)
    stats.insert(stats.end(), report.begin(), report.end());
  return stats;
}

Status RunCompaction(const Job& job, const Snapshot& snapshot, Transaction& transaction,
                     const std::vector<FileSlice>& slices, ServiceResult& result) {
  result.file_groups += std::ssize(slices);
  ARROW_ASSIGN_OR_RAISE(auto stats,
                        job.crew() != nullptr
                            ? CompactWithCrew(*job.crew(), transaction, std::ssize(slices))
                            : CompactSlices(job, snapshot, transaction, slices));
  return CommitRewrite(snapshot, transaction, {.operation = "COMPACT", .stats = std::move(stats)},
                       result);
}

enum class Resumes : uint8_t {
  kOwn,
  kUnstarted,  // Also Hudi's plans that are only requested.
  kAll,        // Also those that are inflight, unless an old Hudi may be running them.
};

// Null if there is none. It needs the lock to be sure.
Result<const Instant*> FindOrphanedPlan(const Job& job, const TableConfig& config,
                                        const Timeline& timeline, Resumes resumes) {
  if (std::ranges::count(timeline.instants(), "compaction", &Instant::action) == 0) return nullptr;
  // Hudi 0.15, which writes only version 6, shows no sign of life while it compacts.
  if (resumes == Resumes::kAll && config.is_beside_spark && config.version == 6)
    resumes = Resumes::kUnstarted;
  ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
  for (const Instant& instant : timeline.instants()) {
    if (instant.action != "compaction" || heartbeats.IsAlive(instant.time)) continue;
    if (resumes == Resumes::kAll ||
        (resumes == Resumes::kUnstarted && instant.state == InstantState::kRequested)) {
      return &instant;
    }
    ARROW_ASSIGN_OR_RAISE(const RewritePlan plan,
                          ReadRewritePlan(job.context(), instant, config.version));
    if (plan.is_own) return &instant;
  }
  return nullptr;
}

// Then it compacts the logs of the partitions that `choose` gives, with as many plans as that
// takes. Each is listed under the lock, so that no write completes between the listing and the
// plan.
Result<ServiceResult> ResumeAndPlan(
    Job& job, Resumes resumes, const std::function<Result<Partitions>(const Snapshot&)>& choose) {
  const Context& context = job.context();
  ServiceResult result{.service = "compact"};
  std::optional<ServiceParts> parts;
  for (bool has_more = true; has_more;) {
    ARROW_ASSIGN_OR_RAISE(auto lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, LoadRecovered(job));
    ARROW_ASSIGN_OR_RAISE(const Instant* orphan,
                          FindOrphanedPlan(job, snapshot.config, snapshot.timeline, resumes));
    Transaction transaction(job, snapshot,
                            {.schema = snapshot.schema.data_avro, .is_service = true});
    std::vector<FileSlice> slices;
    if (orphan == nullptr) {
      if (!parts) {
        ARROW_ASSIGN_OR_RAISE(Partitions partitions, choose(snapshot));
        parts.emplace(context, std::move(partitions), KeepSlicesWithLogs);
      }
      ARROW_ASSIGN_OR_RAISE(slices, parts->List(snapshot));
      has_more = parts->Advance();
      if (slices.empty()) continue;
      ARROW_RETURN_NOT_OK(CheckNoFileIsMissing(context, snapshot, slices));
      std::vector<PlannedSlice> planned;
      std::ranges::transform(slices, std::back_inserter(planned), ToPlanned);
      ARROW_ASSIGN_OR_RAISE(const std::string plan, SerializeCompactionPlan(context, planned));
      ARROW_RETURN_NOT_OK(transaction.Begin("compaction", plan));
    } else {
      ARROW_ASSIGN_OR_RAISE(const RewritePlan plan,
                            ReadRewritePlan(context, *orphan, snapshot.config.version));
      ARROW_ASSIGN_OR_RAISE(slices, SlicesOfPlan(context, snapshot, plan));
      ARROW_RETURN_NOT_OK(transaction.Resume(*orphan));
    }
    lock = nullptr;
    ARROW_RETURN_NOT_OK(RunCompaction(job, snapshot, transaction, slices, result));
  }
  return result;
}

// The delta commits that completed after the last compaction was planned.
struct Backlog {
  std::vector<Instant> commits;
  bool is_whole = false;  // Otherwise older ones, which have been archived, may count too.

  explicit Backlog(const Timeline& timeline) {
    std::string last;
    for (const Instant& instant : timeline.instants()) {
      if (instant.Requested().action == "compaction") last = instant.time;
    }
    is_whole = !last.empty();
    commits = timeline.Commits();
    std::erase_if(commits, [&](const Instant& commit) {
      return commit.action != "deltacommit" || commit.completion_time <= last;
    });
  }
};

// Where it should look for logs now. That is nowhere unless a compaction is due.
Result<Partitions> DuePartitions(const Job& job, const TableConfig& config,
                                 const Timeline& timeline) {
  const Backlog backlog(timeline);
  const int64_t due = job.options().services.compact_after_commits;
  // A plan makes the writes that are under way start again, so it gives them a while.
  const bool waits = std::ranges::any_of(timeline.instants(), [](const Instant& instant) {
    return instant.is_pending_write() && instant.action == "deltacommit";
  });
  if (std::ssize(backlog.commits) < (waits ? 2 * due : due)) return std::set<std::string>();
  ARROW_ASSIGN_OR_RAISE(auto partitions,
                        PartitionsWrittenBy(job.context(), config, backlog.commits,
                                            [](const WriteStat& stat) { return stat.is_log(); }));
  return backlog.is_whole || partitions.empty() ? Partitions(std::move(partitions)) : std::nullopt;
}

}  // namespace

Result<ServiceResult> Compact(Job& job, bool dry_run) {
  const auto all = [](const Snapshot& snapshot) {
    return snapshot.config.merge_on_read() ? Partitions() : Partitions(std::in_place);
  };
  if (!dry_run) return ResumeAndPlan(job, Resumes::kAll, all);
  ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, job.Load());
  ServiceParts parts(job.context(), all(snapshot), KeepSlicesWithLogs);
  int64_t with_logs = 0;
  do {
    ARROW_ASSIGN_OR_RAISE(const auto slices, parts.List(snapshot));
    with_logs += std::ssize(slices);
  } while (parts.Advance());
  ARROW_ASSIGN_OR_RAISE(const Heartbeats heartbeats, Heartbeats::Load(job));
  const auto orphaned = std::ranges::count_if(snapshot.pending_compactions, [&](const auto& claim) {
    return !heartbeats.IsAlive(claim.second);
  });
  return ServiceResult{.service = "compact", .file_groups = with_logs + orphaned};
}

Result<nlohmann::json> CompactPart(Job& job, const nlohmann::json& order, int part) {
  ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, job.Load());
  Guest guest(job, snapshot, order.at("instant"));
  ARROW_RETURN_NOT_OK(guest.CheckNotRolledBack());
  const Instant* instant = snapshot.timeline.FindWrite(guest.instant());
  if (instant == nullptr) return Conflict("the compaction ", guest.instant(), " has been undone");
  ARROW_ASSIGN_OR_RAISE(const RewritePlan whole,
                        ReadRewritePlan(job.context(), *instant, snapshot.config.version));
  RewritePlan own;
  for (size_t i = part; i < whole.slices.size(); i += order.at("parts").get<size_t>())
    own.slices.push_back(whole.slices[i]);
  ARROW_ASSIGN_OR_RAISE(const auto slices, SlicesOfPlan(job.context(), snapshot, own));
  ARROW_ASSIGN_OR_RAISE(const auto stats, CompactSlices(job, snapshot, guest, slices));
  ARROW_RETURN_NOT_OK(guest.Leave());
  return nlohmann::json(stats);
}

int CommitsUntilCompaction(const ServicePolicy& policy, const Timeline& timeline) {
  const auto made = static_cast<int>(Backlog(timeline).commits.size());
  return std::max(policy.compact_after_commits - made, 1);
}

Result<ServiceResult> CompactIfDue(Job& job, const TableConfig& config, const Timeline& timeline) {
  if (!config.merge_on_read()) return ServiceResult();
  // What fails here, such as a file that has just been archived, is tried again under the lock.
  const bool is_due =
      DuePartitions(job, config, timeline).ValueOr(std::nullopt) != std::set<std::string>();
  if (!is_due &&
      FindOrphanedPlan(job, config, timeline, Resumes::kOwn).ValueOr(nullptr) == nullptr) {
    return ServiceResult();
  }
  return ResumeAndPlan(job, is_due ? Resumes::kUnstarted : Resumes::kOwn,
                       [&](const Snapshot& snapshot) {
                         return DuePartitions(job, snapshot.config, snapshot.timeline);
                       });
}

}  // namespace weir
