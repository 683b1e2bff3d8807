#include "services/rewriting.h"

#include "base/mutex.h"
#include "hudi/base_file/base_file_writer.h"
#include "scan/slice/slice_reader.h"
#include "services/check/committed_files.h"
#include "write/handles/stamped_rows.h"

namespace weir::services {
namespace {

std::string RewriteRemedy() {
  return "; " + CallTo("check") +
         " lists such files: restore them from a backup, or overwrite their partitions";
}

int64_t RewriteBytes(const Context& context, const scan::Snapshot& snapshot) {
  return scan::SliceReaderBytes(context, snapshot) + context.storage->upload_bytes() +
         hudi::BaseFileWriter::NeededBytes(snapshot.schema, context.sizes());
}

// A rewrite both reads and writes, which takes a little more than a task's share. So it works in
// smaller pieces if that keeps a thread from being left without a task.
Context ContextForRewrites(const Context& usual, const scan::Snapshot& snapshot, size_t tasks) {
  Context narrow = usual;
  narrow.work =
      std::make_shared<Workspace>(*usual.work, WorkSizes::OfShare(usual.sizes().share() / 5 * 4));
  const auto at_once = [&](const Context& context) {
    return context.work->TasksThatFit(tasks, RewriteBytes(context, snapshot));
  };
  return at_once(narrow) > at_once(usual) ? narrow : usual;
}

}  // namespace

hudi::PlannedSlice ToPlanned(const scan::FileSlice& slice) {
  hudi::PlannedSlice planned{.group = slice.group, .instant = slice.instant};
  if (slice.base) {
    planned.base = slice.base->name.ToString();
    planned.base_bytes = slice.base->size;
  }
  for (const scan::DataFile& log : slice.logs) planned.logs.push_back(log.name.ToString());
  planned.log_bytes = slice.bytes() - planned.base_bytes;
  return planned;
}

Status CheckNoFileIsMissing(const Context& context, const scan::Snapshot& snapshot,
                            std::span<const scan::FileSlice> slices) {
  if (slices.empty()) return Status::OK();
  std::map<hudi::FileGroupId, const scan::FileSlice*> by_group;
  for (const scan::FileSlice& slice : slices) by_group.emplace(slice.group, &slice);
  CommittedFiles committed(snapshot.config);
  // The listing has been compared with the inventory, which covers the earlier ones.
  constexpr size_t kMostCommits = 32;
  const std::vector<hudi::Instant> commits = snapshot.timeline.Commits();
  ARROW_RETURN_NOT_OK(hudi::ForEachCommit(
      context, std::span(commits).last(std::min(commits.size(), kMostCommits)),
      snapshot.config.version, [&](const hudi::Instant& instant, hudi::CommitMetadata commit) {
        std::erase_if(commit.stats,
                      [&](const hudi::WriteStat& stat) { return !by_group.contains(stat.group); });
        committed.Add(instant, commit);
      }));
  for (const auto& [group, files] : committed.groups()) {
    if (!by_group.contains(group)) continue;
    const hudi::PlannedSlice listed = ToPlanned(*by_group.at(group));
    for (const CommittedFiles::File& file : files) {
      const std::string name = file.name.ToString();
      if (name == listed.base || std::ranges::count(listed.logs, name) > 0) continue;
      return Corrupt(context.storage->Describe(JoinPath(group.partition, name)),
                     " was committed, but is missing", RewriteRemedy());
    }
  }
  return Status::OK();
}

Result<std::set<std::string>> PartitionsWrittenBy(const Context& context,
                                                  const hudi::TableConfig& config,
                                                  std::span<const hudi::Instant> commits,
                                                  bool (*counts)(const hudi::WriteStat&)) {
  std::set<std::string> partitions;
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, commits, config.version,
                          [&](const hudi::Instant&, const hudi::CommitMetadata& commit) {
                            for (const hudi::WriteStat& stat : commit.stats) {
                              if (counts(stat)) partitions.insert(stat.group.partition);
                            }
                          }));
  return partitions;
}

Result<std::vector<hudi::WriteStat>> RunRewrites(const txn::Job& job,
                                                 const scan::Snapshot& snapshot,
                                                 txn::InstantWriter& writer, size_t tasks,
                                                 const RewriteTask& task) {
  ARROW_ASSIGN_OR_RAISE(
      const scan::Projection projection,
      scan::Projection::Make(snapshot, write::StampedRows::PayloadNames(snapshot.schema)));
  std::vector<hudi::WriteStat> stats;
  if (tasks == 0) return stats;
  const Context context = ContextForRewrites(job.context(), snapshot, tasks);
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        context.work->Admit(tasks, RewriteBytes(context, snapshot)));
  Mutex mutex;
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(tasks, lease.tasks(), [&](size_t number) {
    write::TaskScope scope{context, snapshot, job.options().tuning, writer, number};
    const Status status = Guarded([&] { return task(scope, projection); });
    if (Is(ErrorKind::kCorrupt, status))
      return status.WithMessage(status.message(), RewriteRemedy());
    ARROW_RETURN_NOT_OK(status);
    const MutexLock lock(mutex);
    std::ranges::move(scope.output.stats, std::back_inserter(stats));
    return Status::OK();
  }));
  return stats;
}

Status CommitRewrite(const scan::Snapshot& snapshot, txn::Transaction& transaction,
                     hudi::CommitMetadata commit, ServiceResult& result) {
  const int64_t files = std::ssize(commit.stats);
  int64_t bytes = 0;
  for (const hudi::WriteStat& stat : commit.stats) bytes += stat.bytes;
  commit.schema = snapshot.schema.data_avro;
  ARROW_RETURN_NOT_OK(transaction.Commit(std::move(commit)));
  result.files_written += files;
  result.bytes_written += bytes;
  result.instant = transaction.instant();
  return Status::OK();
}

}  // namespace weir::services
