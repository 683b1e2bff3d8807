#include "scan/changes/change_feed.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "hudi/timeline/instant_time.h"
#include "scan/changes/changed_columns.h"
#include "scan/changes/slice_changes.h"
#include "scan/lost_files.h"
#include "scan/partition_filter.h"
#include "scan/table_listing.h"
#include "scan/table_scan.h"
#include "state/column_mark.h"

namespace weir::scan {
namespace {

// Each task compares one file group before and after one write or, where only the net change is
// wanted, all that follow each other there.
class ChangeFeed {
 public:
  ChangeFeed(TimeRange range, Selection query, bool is_net)
      : range_(std::move(range)), query_(std::move(query)), is_net_(is_net) {
    const std::vector<hudi::History::Write>& writes = range_.past.history().writes;
    first_begun_.resize(writes.size());
    for (size_t i = writes.size(); i-- > 0;) {
      const bool is_first = i + 1 == writes.size() ||
                            writes[i].instant.time < writes[first_begun_[i + 1]].instant.time;
      first_begun_[i] = is_first ? i : first_begun_[i + 1];
    }
  }

  // Returns the tasks' stages. It finds all that has been cleaned, before any row is given out.
  Result<std::vector<size_t>> Plan(const Context& context) {
    std::vector<size_t> stages = MakeTasks();
    std::set<hudi::FileGroupId> groups;
    for (const Task& task : tasks_) groups.insert(task.group);
    ARROW_ASSIGN_OR_RAISE(files_, ListChosenGroups(context, groups));
    ARROW_RETURN_NOT_OK(CheckWrittenFilesExist(context));
    ARROW_ASSIGN_OR_RAISE(const hudi::CleanedFiles meanwhile, CleanedSince(context, range_.end));
    for (const auto& [group, names] : meanwhile) {
      std::ranges::copy(names, std::back_inserter((*range_.past.history().cleaned)[group]));
    }
    if (!range_.past.history().cleaned->empty()) {
      for (const Task& task : tasks_) ARROW_RETURN_NOT_OK(StepOf(context, task));
    }
    ARROW_RETURN_NOT_OK(range_.CheckComplete(context, query_.filter()));
    // The files that the range has written are all there, so only older ones can be lost.
    if (!tasks_.empty()) ARROW_RETURN_NOT_OK(CheckOlderFilesExist(context));
    ARROW_RETURN_NOT_OK(ShareHistories(context));
    return stages;
  }

  Result<std::unique_ptr<ChunkStream>> Open(const Context& context, size_t task) {
    ARROW_ASSIGN_OR_RAISE(GroupStep step, StepOf(context, tasks_[task]));
    {
      // It goes with the last task that has it. One that is opened again does without.
      const MutexLock lock(mutex_);
      if (auto own = histories_.extract(task)) step.history = std::move(own.mapped());
    }
    const auto& [instant, commit] = range_.writes()[tasks_[task].first];
    if (commit.is_service && (!step.after.slice || step.after.slice->logs.empty()))
      return std::make_unique<EmptyStream>();
    ARROW_ASSIGN_OR_RAISE(auto changes, ReadSliceChanges(context, step, query_));
    if (is_net_) return query_.Apply(context, std::move(changes));
    const auto add_times = [&instant, pool = context.pool()](Chunk chunk) -> Result<Chunk> {
      for (const std::string& time : {instant.completion_time, instant.time}) {
        ARROW_ASSIGN_OR_RAISE(
            const auto times,
            arrow::MakeArrayFromScalar(arrow::StringScalar(time), RowCount(chunk), pool));
        chunk.insert(chunk.begin() + 1, times->data());
      }
      return chunk;
    };
    return query_.Apply(context, MapChunks(std::move(changes), add_times));
  }

 private:
  struct Task {
    size_t first;  // Places among the range's writes.
    size_t last;
    hudi::FileGroupId group;
    size_t slice = 0;  // Counts the base files that the range has given the group by then.
    bool is_first_of_group = false;
  };

  // A compaction forgets deletes, and so brings back late rows that were written while it was
  // pending.
  bool MayChangeRows(size_t write) const {
    const auto& [instant, commit] = range_.writes()[write];
    if (!commit.is_service) return commit.operation != state::kAlterOperation;
    return commit.replaced.empty() &&
           instant.time <
               (write > 0 ? range_.writes()[write - 1].instant.completion_time : range_.since);
  }

  std::vector<size_t> MakeTasks() {
    const PartitionFilter partitions(range_.end, query_.filter());
    std::vector<size_t> stages;
    std::map<hudi::FileGroupId, size_t> open_tasks;
    std::map<hudi::FileGroupId, size_t> base_files;
    std::set<hudi::FileGroupId> begun;
    const auto add = [&](size_t write, size_t stage, const std::set<hudi::FileGroupId>& touched) {
      for (const hudi::FileGroupId& group : touched) {
        if (!partitions.Admits(group.partition) || (query_.keys() && !query_.keys()->Admits(group)))
          continue;
        if (const auto [open, is_new] = open_tasks.emplace(group, tasks_.size()); !is_new) {
          tasks_[open->second].last = write;
          continue;
        }
        tasks_.push_back({write, write, group, base_files[group], begun.insert(group).second});
        stages.push_back(is_net_ ? 0 : stage);
      }
    };
    for (size_t i = 0; i < range_.count; ++i) {
      const hudi::CommitMetadata& commit = range_.writes()[i].commit;
      // Across a service, whole files would have to be compared.
      if (!is_net_ || commit.is_service || (i > 0 && range_.writes()[i - 1].commit.is_service))
        open_tasks.clear();
      if (state::ChangesColumns(commit)) open_tasks.clear();
      for (const hudi::WriteStat& stat : commit.stats)
        base_files[stat.group] += stat.is_log() ? 0 : 1;
      if (!MayChangeRows(i)) continue;
      // An overwrite's deletes come first, since its inserts may have the same keys.
      const std::set<hudi::FileGroupId> replaced(commit.replaced.begin(), commit.replaced.end());
      std::set<hudi::FileGroupId> written;
      for (const hudi::WriteStat& stat : commit.stats) {
        if (!replaced.contains(stat.group)) written.insert(stat.group);
      }
      add(i, 2 * i, replaced);
      add(i, (2 * i) + 1, written);
    }
    return stages;
  }

  // Gives one to each slice that many tasks add logs to.
  Status ShareHistories(const Context& context) {
    constexpr size_t kLeastTasks = 16;
    constexpr size_t kMostLogsPerTask = 8;
    std::map<std::pair<hudi::FileGroupId, size_t>, std::vector<size_t>> runs;
    for (size_t task = 0; task < tasks_.size(); ++task)
      runs[{tasks_[task].group, tasks_[task].slice}].push_back(task);
    for (const auto& [slice_id, run] : runs) {
      if (run.size() < kLeastTasks) continue;
      ARROW_ASSIGN_OR_RAISE(const GroupStep last, StepOf(context, tasks_[run.back()]));
      const std::optional<FileSlice>& slice = last.after.slice;
      if (!slice || slice->logs.size() > kMostLogsPerTask * run.size()) continue;
      const auto history = std::make_shared<LogHistory>(last.after.snapshot, *slice);
      const MutexLock lock(mutex_);
      for (const size_t task : run) histories_.emplace(task, history);
    }
    return Status::OK();
  }

  Status CheckWrittenFilesExist(const Context& context) const {
    std::set<std::string> listed;
    for (const auto& [group, files] : files_) {
      for (const DataFile& file : files) listed.insert(file.name.ToString());
    }
    for (const hudi::History::Write& write : range_.writes()) {
      if (write.commit.is_service) continue;
      for (const hudi::WriteStat& stat : write.commit.stats) {
        const std::string name(NameOf(stat.path));
        if (files_.contains(stat.group) && hudi::DataFileName::Parse(name) &&
            !listed.contains(name)) {
          const Status gone = Cleaned(*context.storage, stat.path);
          return gone.WithMessage(gone.message(), "; if no clean has run, it is lost: see ",
                                  CallTo("check"));
        }
      }
    }
    return Status::OK();
  }

  Status CheckOlderFilesExist(const Context& context) const {
    ARROW_RETURN_NOT_OK(CheckNoneLostOf(context, range_.end, files_));
    for (const auto& [instant, commit] : range_.writes()) {
      for (const hudi::WriteStat& stat : commit.stats) {
        const std::string& previous = stat.previous_commit;
        const auto listed = files_.find(stat.group);
        if (commit.is_service || stat.is_log() || listed == files_.end() ||
            !hudi::IsInstantTime(previous) || previous >= instant.time ||
            std::ranges::any_of(listed->second, [&](const DataFile& file) {
              return file.name.instant == previous;
            })) {
          continue;
        }
        return Corrupt(context.storage->Describe(stat.path), " was built on a file of commit ",
                       previous, ", which is missing; restore it from a backup, or start again ",
                       "from the latest snapshot");
      }
    }
    return Status::OK();
  }

  // Those of the group's files that can be in the step's slices. With all of them, a long range
  // would cost its length squared. The first task takes all, to notice any of an unknown commit.
  std::span<const DataFile> FilesOf(const Task& task, const GroupStep& step) const {
    const std::vector<DataFile>& files = files_.at(task.group);
    if (task.is_first_of_group) return files;
    const auto instant_of = [](const DataFile& file) -> const std::string& {
      return file.name.instant;
    };
    const auto end =
        std::ranges::upper_bound(files, step.after.snapshot.timeline.latest_time(), {}, instant_of);
    const auto base =
        std::find_if(std::make_reverse_iterator(end), files.rend(), [&](const DataFile& file) {
          return !file.name.is_log() &&
                 step.before.snapshot.timeline.IsCommitted(file.name.instant);
        });
    if (base == files.rend() || base->name.instant <= range_.since) return {files.begin(), end};
    // A log that began before that base file still follows it if it completed later.
    const std::vector<hudi::History::Write>& writes = range_.past.history().writes;
    const auto later = std::ranges::partition_point(writes, [&](const hudi::History::Write& write) {
      return write.instant.completion_time < base->name.instant;
    });
    if (later == writes.end()) return {files.begin(), end};
    const std::string& oldest =
        std::min(base->name.instant, writes[first_begun_[later - writes.begin()]].instant.time);
    return {std::ranges::lower_bound(files, oldest, {}, instant_of), end};
  }

  Result<GroupStep> StepOf(const Context& context, const Task& task) const {
    GroupStep step{.partition = task.group.partition,
                   .before = {range_.past.After(task.first)},
                   .after = {range_.past.After(task.last + 1)}};
    for (size_t i = task.first; i <= task.last; ++i)
      step.instants.insert(range_.writes()[i].instant.time);
    const std::span<const DataFile> files = FilesOf(task, step);
    for (GroupStep::State* state : {&step.before, &step.after}) {
      state->snapshot.schema = range_.end.schema;
      // Nothing is merged on copy-on-write, so the ordering columns need not even exist.
      if (!state->snapshot.config.merge_on_read()) state->snapshot.config.ordering.clear();
      ARROW_ASSIGN_OR_RAISE(state->slice, SliceOf(context, state->snapshot, task.group, files));
    }
    return step;
  }

  TimeRange range_;
  Selection query_;
  bool is_net_;
  // For each write of the past: the place of the one that began first, of it and the later ones.
  std::vector<size_t> first_begun_;
  std::vector<Task> tasks_;
  GroupFiles files_;
  Mutex mutex_;
  std::map<size_t, std::shared_ptr<LogHistory>> histories_ GUARDED_BY(mutex_);  // By task.
};

Result<ReadTasks> PlanFeed(const Context& context, TimeRange range, const ReadOptions& options,
                           std::initializer_list<const char*> first_columns,
                           const sql::Predicate& filter) {
  arrow::FieldVector extra;
  for (const char* name : first_columns) {
    extra.push_back(arrow::field(name, arrow::utf8(), /*nullable=*/false));
  }
  ARROW_ASSIGN_OR_RAISE(Selection query,
                        Selection::Make(context, range.end, options, extra, filter));
  ARROW_RETURN_NOT_OK(
      CheckColumnsUnchanged(range, query.columns(), /*gives_remedy=*/extra.size() > 1));
  ARROW_ASSIGN_OR_RAISE(ReadTasks tasks,
                        PrepareTasks(context, range.end, query, options, range.next_since, 2));
  const auto feed = std::make_shared<ChangeFeed>(std::move(range), std::move(query),
                                                 /*is_net=*/extra.size() == 1);
  ARROW_ASSIGN_OR_RAISE(tasks.stages, feed->Plan(context));
  tasks.open = [feed](const Context& own, size_t task) { return feed->Open(own, task); };
  return tasks;
}

}  // namespace

Result<ReadTasks> TasksOfChanges(const Context& context, Snapshot latest,
                                 const ReadOptions& options) {
  if (options.since.empty())
    return InvalidInput("changes need a time to start after; it may be earliest");
  if (!options.as_of.empty() || options.read_optimized) {
    return InvalidInput("changes cannot be read as-of or read-optimized; end the range with until");
  }
  ARROW_RETURN_NOT_OK(CheckMergeable(context, latest.config));
  ARROW_ASSIGN_OR_RAISE(TimeRange range, TimeRange::Load(context, std::move(latest), options,
                                                         /*always_with_commits=*/true));
  return PlanFeed(context, std::move(range), options,
                  {"_change", "_commit_time", "_completion_time"}, {});
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadNetChanges(Context context, TimeRange range,
                                                                 const ReadOptions& options,
                                                                 const sql::Predicate& filter) {
  ARROW_ASSIGN_OR_RAISE(ReadTasks tasks,
                        PlanFeed(context, std::move(range), options, {"the change"}, filter));
  return ReadInParallel(std::move(context), std::move(tasks));
}

}  // namespace weir::scan
