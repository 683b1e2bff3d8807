#include "weir/table.h"

#include <array>
#include <filesystem>

#include "base/kernels.h"
#include "base/local_path.h"
#include "base/options.h"
#include "base/utf8.h"
#include "format/commit_metadata.h"
#include "scan/change_feed.h"
#include "scan/table_scan.h"
#include "services/check.h"
#include "services/savepoints.h"
#include "storage/local_storage.h"
#include "storage/s3_storage.h"
#include "table/table_factory.h"
#include "table/table_state.h"

namespace weir {
namespace {

Result<std::string> LocalTableFolder(const std::string& name) {
  if (name.empty()) return InvalidInput("the table's path is empty");
  ARROW_ASSIGN_OR_RAISE(std::string path, LocalPath(name));
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored)) {
    return InvalidInput(path,
                        " is a file, but a table is a folder; the table comes before its input");
  }
  return path;
}

std::string FolderName(const std::string& path) {
  std::error_code ignored;
  std::filesystem::path folder = std::filesystem::absolute(path, ignored).lexically_normal();
  const std::string name = (folder.has_filename() ? folder : folder.parent_path()).filename();
  return name.empty() || !IsUtf8(name) ? "table" : name;
}

Result<std::vector<TimelineEntry>> ListTimeline(const Context& context, const Snapshot& snapshot) {
  constexpr std::array kStates = {"requested", "inflight", "completed"};
  std::vector<TimelineEntry> entries;
  for (const Instant& instant : snapshot.timeline.instants()) {
    entries.push_back({instant.time, instant.action, kStates.at(static_cast<size_t>(instant.state)),
                       instant.completion_time});
    if (!instant.is_completed_write()) continue;
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                          ReadCommit(context, instant, snapshot.config.version));
    entries.back().operation = commit.operation;
  }
  return entries;
}

std::vector<FileSliceInfo> DescribeSlices(const std::vector<FileSlice>& slices) {
  std::vector<FileSliceInfo> described;
  for (const FileSlice& slice : slices) {
    FileSliceInfo& info = described.emplace_back(slice.group.partition, slice.group.file_id);
    if (slice.base) info.base = {slice.PathOf(*slice.base), slice.base->size};
    for (const DataFile& log : slice.logs) info.logs.push_back({slice.PathOf(log), log.size});
  }
  return described;
}

}  // namespace

std::pair<Context, TableOptions> TableFactory::PartsOf(const Table& table) {
  return {table.state_->context.WithWorkspace(), table.state_->options.table};
}

Context TableFactory::ForReading(const Table& table) { return table.state_->ForReading(); }

Result<Job> TableFactory::StartJob(const Table& table) { return table.state_->StartJob(); }

Status TableFactory::WithSnapshot(const Table& table,
                                  const std::function<Status(const Snapshot&)>& use) {
  const auto with_result = [&](const Snapshot& snapshot) -> Result<bool> {
    ARROW_RETURN_NOT_OK(use(snapshot));
    return true;
  };
  return table.state_->WithSnapshot(with_result).status();
}

std::string TableFactory::NameOf(const Table& table) { return table.state_->default_name; }

Context TableFactory::DefaultContext(const std::string& path, int threads) {
  std::ignore = LoadKernels();
  MemoryBudget& budget = MemoryBudget::OfProcess();
  return {.storage = MakeLocalStorage(path, budget.pool()),
          .clock = std::make_shared<Clock>(),
          .random = std::make_shared<Random>(),
          .executor = std::make_shared<Executor>(threads),
          .budget = &budget};
}

Result<Table> TableFactory::Open(Context context, const std::string& default_name,
                                 const TableOptions& options,
                                 std::function<Result<Table>(const std::string& path)> open_other) {
  ARROW_ASSIGN_OR_RAISE(Options parsed, ParseOptions(options));
  context.conventions = std::make_shared<const Conventions>(SuppliedConventions(parsed));
  if (!context.fetcher)
    context.fetcher =
        std::make_shared<Executor>(parsed.tuning.listing_parallelism, options.cancelled);
  return Table(std::make_shared<const Table::State>(std::move(context), std::move(parsed),
                                                    default_name, std::move(open_other)));
}

Result<Table> Table::Open(const std::string& path, const TableOptions& options) {
  std::string place = path;
  if (!IsS3Uri(path)) ARROW_RETURN_NOT_OK(LocalTableFolder(path).Value(&place));
  Context context = TableFactory::DefaultContext(IsS3Uri(path) ? "" : place, options.threads);
  context.executor = std::make_shared<Executor>(options.threads, options.cancelled);
  if (IsS3Uri(path)) {
    ARROW_ASSIGN_OR_RAISE(context.storage, Guarded([&] {
                            return MakeS3Storage(path, context.clock, context.pool(),
                                                 options.storage_options);
                          }));
  }
  return TableFactory::Open(std::move(context), FolderName(place), options);
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Table::Read(const ReadOptions& options) const {
  return state_->StartRead([&](const Context& context, Snapshot snapshot) -> Result<ReadTasks> {
    ARROW_ASSIGN_OR_RAISE(ScanPlan plan, PlanScan(context, std::move(snapshot), options));
    return TasksOfScan(context, std::move(plan), options);
  });
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Table::Changes(const ReadOptions& options) const {
  return state_->StartRead([&](const Context& context, Snapshot snapshot) {
    return TasksOfChanges(context, std::move(snapshot), options);
  });
}

Result<std::vector<FileSliceInfo>> Table::Files(const ReadOptions& options) const {
  return state_->WithSnapshot([&](Snapshot snapshot) -> Result<std::vector<FileSliceInfo>> {
    ARROW_ASSIGN_OR_RAISE(const ScanPlan plan,
                          PlanScan(state_->context.WithWorkspace(), std::move(snapshot), options));
    return DescribeSlices(plan.slices);
  });
}

Result<std::vector<TimelineEntry>> Table::Timeline() const {
  return state_->WithSnapshot(
      [&](const Snapshot& snapshot) { return ListTimeline(state_->context, snapshot); });
}

Result<std::vector<SavepointInfo>> Table::Savepoints() const {
  return state_->WithSnapshot(
      [&](const Snapshot& snapshot) { return ListSavepoints(state_->context, snapshot); });
}

// A file that is missing from a snapshot may have been cleaned since, so only a fault that two
// snapshots in a row show is one for sure.
Result<CheckResult> Table::Check() const {
  return state_->WithSnapshot([&](const Snapshot& snapshot) -> Result<CheckResult> {
    ARROW_ASSIGN_OR_RAISE(CheckResult first,
                          CheckSoundness(state_->context.WithWorkspace(), snapshot));
    if (first.faults.empty() || !snapshot.IsOutdated(state_->context)) return first;
    ARROW_ASSIGN_OR_RAISE(Snapshot newer, state_->Load());
    ARROW_ASSIGN_OR_RAISE(CheckResult second,
                          CheckSoundness(state_->context.WithWorkspace(), std::move(newer)));
    std::erase_if(second.faults, [&](const CheckResult::Fault& fault) {
      return std::ranges::count(first.faults, fault.path, &CheckResult::Fault::path) == 0;
    });
    return second;
  });
}

}  // namespace weir
