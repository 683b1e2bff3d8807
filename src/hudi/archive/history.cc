#include "hudi/archive/history.h"

#include <nlohmann/json.hpp>
#include <set>

#include "base/mutex.h"
#include "hudi/archive/archive.h"
#include "hudi/properties/version_properties.h"
#include "hudi/timeline/clean_records.h"
#include "hudi/timeline/instant_time.h"

namespace weir::hudi {
namespace {

using nlohmann::json;

// Thread-safe.
class Collector {
 public:
  // Writes that completed by `commits_until` get their records. A clean whose earliest retained
  // commit is no later than `passes_cleans_to` is passed over. Either may be empty.
  Collector(MemoryBudget& budget, const std::string& since, std::string commits_until,
            std::string passes_cleans_to)
      : since_(since),
        commits_until_(std::move(commits_until)),
        passes_cleans_to_(std::move(passes_cleans_to)) {
    history_.memory = std::make_shared<Reservation>(budget);
  }

  RecordVisitor Take(const Instant& instant, bool is_archived) {
    const MutexLock lock(mutex_);
    if (!seen_.emplace(instant.time, instant.action).second) return nullptr;
    const bool is_later = instant.completion_time > since_;
    if (instant.action == Action::kClean && (is_later || !instant.completed())) {
      return [this](const json& record) { AddClean(record); };
    }
    if (instant.action == Action::kRestore && is_later) {
      return [this, instant](const json& record) { AddRestore(instant, record); };
    }
    if (!instant.is_completed_write()) return nullptr;
    if ((is_later && instant.completion_time <= commits_until_) ||
        (is_archived && instant.action == Action::kReplaceCommit)) {
      return [this, instant](const json& record) { AddWrite(instant, CommitFromRecord(record)); };
    }
    if (is_later) history_.writes.push_back({instant});
    return nullptr;
  }

  // Whether a clean that was passed over may have deleted what one of the writes superseded.
  bool HasPassedTooMuch() {
    const MutexLock lock(mutex_);
    const std::string_view passed = passed_;
    return std::ranges::any_of(
        history_.writes, [&](const History::Write& write) { return write.instant.time < passed; });
  }

  History Finish(int table_version) {
    const MutexLock lock(mutex_);
    // An instant that was undone can look like one that was archived.
    for (auto& [group, names] : *history_.cleaned) {
      std::erase_if(names, [&](const DataFileName& name) REQUIRES(mutex_) {
        return undone_.contains(name.instant) || undone_.contains(name.Writer(table_version));
      });
    }
    std::ranges::sort(history_.writes, {}, [](const History::Write& write) {
      return std::tie(write.instant.completion_time, write.instant.time);
    });
    return std::move(history_);
  }

 private:
  // It throws if they do not fit.
  void CountFiles(size_t files) REQUIRES(mutex_) {
    constexpr int64_t kBytesPerFile = 500;
    const int64_t bytes = history_.memory->bytes() + (static_cast<int64_t>(files) * kBytesPerFile);
    OrThrow(At(
        Concat("the ", bytes / kBytesPerFile, " files that were written or cleaned since ", since_),
        history_.memory->Resize(bytes)));
  }

  void AddWrite(const Instant& instant, CommitMetadata commit) {
    commit.schema = std::string();
    commit.schema.shrink_to_fit();
    const MutexLock lock(mutex_);
    for (const FileGroupId& group : commit.replaced) history_.replaced.emplace(group, instant.time);
    if (instant.completion_time <= since_) return;
    CountFiles(1 + commit.stats.size());
    history_.writes.push_back({instant, std::move(commit)});
  }

  // From the plan of a pending clean, or the record of a completed one.
  void AddClean(const json& record) {
    const MutexLock lock(mutex_);
    if (const std::string earliest = EarliestKeptBy(record);
        !earliest.empty() && earliest <= passes_cleans_to_) {
      passed_ = std::max(passed_, earliest);
      return;
    }
    size_t files = 0;
    const auto add = [&](const std::string& partition, const std::string& path) REQUIRES(mutex_) {
      ++files;
      if (const auto name = DataFileName::Parse(NameOf(path))) {
        (*history_.cleaned)[{partition, name->file_id}].push_back(*name);
      }
    };
    for (const auto& [partition, names] : FilesOfCleanPlan(record)) {
      for (const std::string& name : names) add(partition, name);
    }
    for (const auto& [partition, done] : Member(record, "partitionMetadata").items()) {
      for (const json& name : Member(done, "deletePathPatterns")) add(partition, name);
    }
    CountFiles(files);
  }

  void AddRestore(const Instant& instant, const json& record) {
    const MutexLock lock(mutex_);
    std::string earliest = instant.time;
    for (const json& undone : Member(record, "instantsToRollback")) {
      earliest = std::min(earliest, *undone_.insert(undone.get<std::string>()).first);
    }
    history_.restores.push_back({instant, earliest});
  }

  const std::string& since_;
  std::string commits_until_;
  std::string passes_cleans_to_;
  Mutex mutex_;
  std::string passed_ GUARDED_BY(mutex_);
  std::set<std::pair<std::string, Action>> seen_ GUARDED_BY(mutex_);
  std::set<std::string> undone_ GUARDED_BY(mutex_);
  History history_ GUARDED_BY(mutex_);
};

Status CollectHistory(const Context& context, const TableConfig& config, const Timeline& timeline,
                      const std::string& since, Collector& collector) {
  const std::vector<Instant>& active = timeline.instants();
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(active.size(), [&](size_t i) {
    const RecordVisitor use = collector.Take(active[i], /*is_archived=*/false);
    if (!use) return Status::OK();
    const Instant stored = active[i].completed() ? active[i] : active[i].Requested();
    return VisitRecordFile(context, InstantPath(stored, config.version), use);
  }));
  // What was committed and archived after the timeline was listed is not of this moment.
  const std::string& latest = timeline.latest_time();
  return ScanArchive(context, config, since, [&](const Instant& instant) {
    return instant.time <= latest ? collector.Take(instant, /*is_archived=*/true) : nullptr;
  });
}

}  // namespace

// The cleans since then have mostly deleted a past that is older still, which may be as many files
// as all the writes have. Only a write that was under way at `since` can make those cleans matter.
Result<History> History::Load(const Context& context, const TableConfig& config,
                              const Timeline& timeline, const std::string& since, bool with_commits,
                              const std::string& commits_until) {
  const std::string begins =
      config.properties ? PropertyOr(*config.properties, kHistoryBeginsKey) : "";
  if (since < begins && (with_commits || since != kEarliestTime)) {
    return MakeError(ErrorKind::kHistoryGone,
                     Concat(context.storage->Describe(""), ": its past ends at ", begins,
                            ", when its table version changed; choose that time or a later "
                            "one, or start again from the latest snapshot"));
  }
  std::string until;
  if (with_commits) until = commits_until.empty() ? kAfterAllInstants : commits_until;
  for (std::string passes_cleans_to = since;; passes_cleans_to.clear()) {
    Collector collector(*context.budget, since, until, passes_cleans_to);
    ARROW_RETURN_NOT_OK(CollectHistory(context, config, timeline, since, collector));
    if (!collector.HasPassedTooMuch()) return collector.Finish(config.version);
  }
}

}  // namespace weir::hudi
