#include "scan/change_feed.h"

#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include "scan/partition_filter.h"
#include "scan/slice_changes.h"
#include "scan/table_listing.h"
#include "scan/table_scan.h"
#include "scan/time_range.h"

namespace weir {
namespace {

// Each task compares one file group before and after one write.
class ChangeFeed {
 public:
  ChangeFeed(TimeRange range, Query query) : range_(std::move(range)), query_(std::move(query)) {}

  // Returns the tasks' stages. It finds all that has been cleaned, before any row is given out.
  Result<std::vector<size_t>> Plan(const Context& context) {
    const PartitionFilter partitions(range_.end, query_.filter());
    std::vector<size_t> stages;
    std::set<FileGroupId> groups;
    const auto add = [&](size_t write, size_t stage, const std::set<FileGroupId>& touched) {
      for (const FileGroupId& group : touched) {
        if (!partitions.Admits(group.partition) || (query_.keys() && !query_.keys()->Admits(group)))
          continue;
        tasks_.push_back({write, group});
        stages.push_back(stage);
        groups.insert(group);
      }
    };
    for (size_t i = 0; i < range_.count; ++i) {
      const CommitMetadata& commit = range_.writes()[i].commit;
      if (commit.is_service) continue;
      // An overwrite's deletes come first, since its inserts may have the same keys.
      const std::set<FileGroupId> replaced(commit.replaced.begin(), commit.replaced.end());
      std::set<FileGroupId> written;
      for (const WriteStat& stat : commit.stats) {
        if (!replaced.contains(stat.group)) written.insert(stat.group);
      }
      add(i, 2 * i, replaced);
      add(i, (2 * i) + 1, written);
    }
    ARROW_ASSIGN_OR_RAISE(files_, ListChosenGroups(context, groups));
    ARROW_RETURN_NOT_OK(CheckWrittenFilesExist(context));
    ARROW_ASSIGN_OR_RAISE(const CleanedFiles meanwhile, CleanedSince(context, range_.end));
    for (const auto& [group, names] : meanwhile) {
      std::ranges::copy(names, std::back_inserter((*range_.past.history().cleaned)[group]));
    }
    if (!range_.past.history().cleaned->empty()) {
      for (const Task& task : tasks_) ARROW_RETURN_NOT_OK(StepOf(context, task));
    }
    ARROW_RETURN_NOT_OK(range_.CheckComplete(context, query_.filter()));
    return stages;
  }

  Result<std::unique_ptr<ChunkStream>> Open(const Context& context, size_t task) const {
    ARROW_ASSIGN_OR_RAISE(const GroupStep step, StepOf(context, tasks_[task]));
    ARROW_ASSIGN_OR_RAISE(auto changes, ReadSliceChanges(context, step, query_));
    const Instant& instant = range_.writes()[tasks_[task].write].instant;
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
    size_t write;
    FileGroupId group;
  };

  Status CheckWrittenFilesExist(const Context& context) const {
    std::set<std::string> listed;
    for (const auto& [group, files] : files_) {
      for (const DataFile& file : files) listed.insert(file.name.ToString());
    }
    for (const History::Write& write : range_.writes()) {
      if (write.commit.is_service) continue;
      for (const WriteStat& stat : write.commit.stats) {
        const std::string name(NameOf(stat.path));
        if (files_.contains(stat.group) && DataFileName::Parse(name) && !listed.contains(name)) {
          return Cleaned(*context.storage, stat.path);
        }
      }
    }
    return Status::OK();
  }

  Result<GroupStep> StepOf(const Context& context, const Task& task) const {
    GroupStep step{.instant = range_.writes()[task.write].instant.time,
                   .partition = task.group.partition,
                   .before = {range_.past.After(task.write)},
                   .after = {range_.past.After(task.write + 1)}};
    for (GroupStep::State* state : {&step.before, &step.after}) {
      state->snapshot.schema = range_.end.schema;
      // Nothing is merged on copy-on-write, so the ordering columns need not even exist.
      if (!state->snapshot.config.merge_on_read()) state->snapshot.config.ordering.clear();
      ARROW_ASSIGN_OR_RAISE(state->slice,
                            SliceOf(context, state->snapshot, task.group, files_.at(task.group)));
    }
    return step;
  }

  TimeRange range_;
  Query query_;
  std::vector<Task> tasks_;
  GroupFiles files_;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadChanges(Context context, Snapshot latest,
                                                              const ReadOptions& options) {
  if (options.since.empty())
    return InvalidInput("changes need a time to start after; it may be earliest");
  if (!options.as_of.empty() || options.read_optimized) {
    return InvalidInput("changes cannot be read as-of or read-optimized; end the range with until");
  }
  ARROW_RETURN_NOT_OK(CheckMergeable(context, latest.config));
  ARROW_ASSIGN_OR_RAISE(TimeRange range, TimeRange::Load(context, std::move(latest), options,
                                                         /*always_with_commits=*/true));
  arrow::FieldVector extra;
  for (const char* name : {"_change", "_commit_time", "_completion_time"}) {
    extra.push_back(arrow::field(name, arrow::utf8(), /*nullable=*/false));
  }
  ARROW_ASSIGN_OR_RAISE(Query query, Query::Make(context, range.end, options, extra));
  ARROW_ASSIGN_OR_RAISE(ReadTasks tasks,
                        PrepareTasks(context, range.end, query, options, range.next_since, 2));
  const auto feed = std::make_shared<ChangeFeed>(std::move(range), std::move(query));
  ARROW_ASSIGN_OR_RAISE(tasks.stages, feed->Plan(context));
  tasks.open = [feed](const Context& own, size_t task) { return feed->Open(own, task); };
  return ReadInParallel(std::move(context), std::move(tasks));
}

}  // namespace weir
