#include "engine/engine.h"

#include <filesystem>

#include "adopt/adoption.h"
#include "base/text.h"
#include "engine/profiled_reader.h"
#include "hudi/markers.h"
#include "metadata/commit.h"
#include "publish/publish.h"
#include "services/services.h"
#include "state/settings.h"
#include "storage/object/client.h"
#include "txn/refusals.h"

namespace weir::engine {
namespace {

std::string FolderName(const std::string& path) {
  std::error_code ignored;
  std::filesystem::path folder = std::filesystem::absolute(path, ignored).lexically_normal();
  const std::string name = (folder.has_filename() ? folder : folder.parent_path()).filename();
  return name.empty() || !IsUtf8(name) ? "table" : name;
}

Status BothFailures(const Status& first, const Status& second) {
  if (first.ok() || second.ok()) return first & second;
  return first.WithMessage(first.message(), "; and ", second.message());
}

}  // namespace

StorageSetup SetupForTables(arrow::MemoryPool* pool, StorageOptions options) {
  return {pool, std::move(options), state::kStagingFolder, hudi::kMarkerRoot};
}

Context DefaultContext(const std::string& path, int threads) {
  MemoryBudget& budget = MemoryBudget::OfProcess();
  return {.storage = OrThrow(Location(path).Open(SetupForTables(budget.pool()))),
          .clock = std::make_shared<Clock>(),
          .random = std::make_shared<Random>(),
          .executor = std::make_shared<Executor>(threads),
          .budget = &budget};
}

Result<Engine> Engine::Open(Context context, const std::string& default_name,
                            const TableOptions& options, Opener open_other) {
  ARROW_ASSIGN_OR_RAISE(adopt::SparkJob spark_job, adopt::SparkJob::Of(options));
  ARROW_ASSIGN_OR_RAISE(Options parsed, ParseOptions(spark_job.options()));
  context.conventions = std::make_shared<const Conventions>(SuppliedConventions(parsed));
  if (!context.fetcher)
    context.fetcher = std::make_shared<Executor>(
        parsed.tuning.RequestsAtOnce(context.storage->is_object_store()), options.cancelled);
  Engine engine;
  engine.context_ = std::move(context);
  engine.options_ = std::move(parsed);
  engine.spark_job_ = std::move(spark_job);
  engine.default_name_ = default_name;
  engine.open_other_ = std::move(open_other);
  return engine;
}

Result<Engine> Engine::Open(const std::string& path, const TableOptions& options) {
  if (path.empty()) return InvalidInput("the table's path is empty");
  ARROW_ASSIGN_OR_RAISE(const Location place, Location::Parse(path));
  if (std::error_code ignored;
      place.is_local() && std::filesystem::is_regular_file(place.path(), ignored)) {
    return InvalidInput(place.path(),
                        " is a file, but a table is a folder; the table comes before its input");
  }
  Context context = DefaultContext("", options.threads);
  context.executor = std::make_shared<Executor>(options.threads, options.cancelled);
  ARROW_ASSIGN_OR_RAISE(context.storage,
                        place.Open(SetupForTables(context.pool(), options.storage_options)));
  return Open(std::move(context), FolderName(place.path()), options);
}

Result<Engine> Engine::OpenOther(const std::string& path) const {
  if (open_other_) return open_other_(path);
  const TableOptions& own = options();
  return Open(
      path,
      {.threads = own.threads, .storage_options = own.storage_options, .cancelled = own.cancelled});
}

// On an object store the threads mostly wait for requests, so there are more than cores unless
// their number was chosen.
Context Engine::ForReading() const {
  constexpr int kMostWaitingReaders = 16;
  Context own = context_;
  const bool waits = context_.storage->is_object_store() && options_.table.threads == 0;
  own.executor = std::make_shared<Executor>(
      std::max(context_.executor->threads(),
               waits ? std::min(context_.fetcher->threads(), kMostWaitingReaders) : 1),
      context_.executor->cancelled());
  return own.WithWorkspace();
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Engine::StartRead(
    const std::function<Result<scan::ReadTasks>(const Context&, scan::Snapshot)>& plan) const {
  const auto start =
      [&](scan::Snapshot snapshot) -> Result<std::shared_ptr<arrow::RecordBatchReader>> {
    BeginStage(JobStage::kPlan);
    Context own = ForReading();
    ARROW_ASSIGN_OR_RAISE(scan::ReadTasks tasks, plan(own, std::move(snapshot)));
    return scan::ReadInParallel(std::move(own), std::move(tasks));
  };
  return OpenProfiled(JobStage::kRead, [&] { return WithSnapshot(start, /*will_list=*/true); });
}

Result<scan::Snapshot> Engine::LoadSnapshot(bool will_list) const {
  if (!will_list) return scan::Snapshot::LoadExisting(context_);
  ARROW_ASSIGN_OR_RAISE(auto snapshot, scan::Snapshot::LoadForListing(context_));
  if (!snapshot) return hudi::NoSuchTable(*context_.storage);
  return std::move(*snapshot);
}

Result<txn::Job> Engine::StartJob() const { return StartJob(context_, *context_.storage); }

Result<txn::Job> Engine::StartWrite() const {
  Context context = context_;
  context.keeps_files = context.storage->is_object_store();
  const auto early = AskEarly(context.storage, txn::Job::FirstRequests(), *context.fetcher);
  ARROW_ASSIGN_OR_RAISE(txn::Job job, StartJob(context, *early));
  if (early->is_object_store()) ARROW_RETURN_NOT_OK(job.TakeFirstLook(early));
  return job;
}

Result<txn::Job> Engine::StartJob(const Context& context, Storage& settings) const {
  ARROW_ASSIGN_OR_RAISE(state::Settings stored, state::Settings::Load(settings));
  TableOptions given = options_.table;
  if (spark_job_.depends_on_table()) {
    ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(context_));
    ARROW_ASSIGN_OR_RAISE(given, spark_job_.OptionsFor(config));
  }
  ARROW_ASSIGN_OR_RAISE(Options merged, ParseOptions(given, stored.options));
  txn::Job job(context.WithWorkspace(), std::move(merged), metadata::AsParticipant(),
               std::move(stored));
  const SyncPolicy& sync = job.options().sync;
  if (publish::HasIceberg(job.settings().published) && sync.has_catalog() && !sync.writes_sql() &&
      sync.after_writes != false && options().sync) {
    job.RepointCatalogBy([table = handle(), sync = options().sync] {
      Status status = sync(table, {.only_iceberg = true}).status();
      if (status.ok() || status.IsCancelled()) return status;
      return status.WithMessage(
          "old files stay, since the catalog may point to them: ", status.message(),
          "; to go on without it, set hoodie.datasource.hive_sync.enable to false, and run ",
          CallTo("sync"), " once it answers");
    });
  }
  return job;
}

Result<hudi::TableConfig> Engine::LoadWritableConfig() const {
  ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(context_));
  if (!config) return hudi::NoSuchTable(*context_.storage);
  ARROW_RETURN_NOT_OK(At(context_.storage->Describe(""),
                         txn::CheckWritable(*config) & txn::CheckOptionsMatch(options_, *config)));
  return *config;
}

Result<txn::Job> Engine::StartChange(bool dry_run) const {
  ARROW_ASSIGN_OR_RAISE(const hudi::TableConfig config, LoadWritableConfig());
  ARROW_ASSIGN_OR_RAISE(txn::Job job, StartJob());
  ARROW_RETURN_NOT_OK(config.created_by_weir ? adopt::NoteOtherWriters(job, config, dry_run)
                                             : adopt::Adopt(job, dry_run));
  return job;
}

Result<ServiceResult> Engine::RunService(
    bool dry_run, const std::function<Result<ServiceResult>(txn::Job&)>& service,
    bool moves_partitions) const {
  return RunProfiled([&] {
    return WithJob(dry_run, [&](txn::Job& job) -> Result<ServiceResult> {
      BeginStage(JobStage::kPlan);
      bool syncs = moves_partitions || publish::HasIceberg(job.settings().published);
      if (syncs) ARROW_RETURN_NOT_OK(SyncsAfterWrite(job, {.dry_run = dry_run}).Value(&syncs));
      Result<ServiceResult> result = service(job);
      // A service that fails may have compacted, or have published what it was going to restore.
      if (!result.ok() &&
          (!job.is_published() || result.status().IsCancelled() || job.gave_up_waiting()))
        return result;
      const bool has_committed = result.ok() && !result->instant.empty();
      const Status failure = Announce(job, syncs, {.dry_run = dry_run}, has_committed).failure;
      if (result.ok()) result->service_error = failure;
      return result;
    });
  });
}

Result<WriteResult> Engine::Write(write::WriteRequest request,
                                  const services::RemoteCompactor& remotely) const {
  Result<WriteResult> result = RunProfiled([&] { return RunWrite(std::move(request), remotely); });
  // What the process has kept may be what is damaged, and the user is about to restore.
  const auto client = context_.storage->InStore("").client;
  if (client != nullptr &&
      IsMissingOrDamaged(result.ok() ? result->service_error : result.status()))
    client->cache().ForgetAll();
  return result;
}

Result<WriteResult> Engine::RunWrite(write::WriteRequest request,
                                     const services::RemoteCompactor& remotely) const {
  BeginStage(JobStage::kOpen);
  request.default_name = default_name_;
  if (!request.is_refresh && !request.attempt_edits)
    ARROW_RETURN_NOT_OK(spark_job_.CheckOperation(HudiName(request.operation)));
  request.repeated_key_remedy = spark_job_.repeated_key_remedy();
  ARROW_ASSIGN_OR_RAISE(txn::Job job, StartWrite());
  ARROW_ASSIGN_OR_RAISE(const bool syncs, SyncsAfterWrite(job, request.options));
  ARROW_RETURN_NOT_OK(publish::CheckFormats(job, request.options.publish));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, write::WriteTable(job, request));
  if (request.options.services && !result.instant.empty() && !result.repeated)
    services::RunDueServices(
        job, /*is_synced=*/syncs || job.options().sync.has_catalog(),
        /*rewrites=*/!request.has_time_to_rewrite || request.has_time_to_rewrite(), remotely,
        result);
  Announce(job, syncs, request.options, /*has_committed=*/!result.instant.empty()).AddTo(result);
  result.spilled_bytes = job.context().work->spill_file().bytes_written();
  result.peak_memory_bytes = job.context().budget->peak_bytes();
  return result;
}

Result<bool> Engine::SyncsAfterWrite(const txn::Job& job, const WriteOptions& options) const {
  const SyncTarget& target = options.sync_to;
  const bool is_asked = !target.catalog.empty() || !target.database.empty() || !target.name.empty();
  SyncPolicy policy = job.options().sync;
  if (is_asked) {
    TableOptions given = job.options().table;
    ARROW_ASSIGN_OR_RAISE(given.settings, WithTarget(given.settings, target));
    ARROW_ASSIGN_OR_RAISE(const Options parsed, ParseOptions(given, job.settings().options));
    policy = parsed.sync;
  } else if (!policy.after_writes.value_or(policy.has_catalog())) {
    return false;
  }
  ARROW_RETURN_NOT_OK(policy.CheckMode());
  if (policy.name.empty()) {
    ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(job.storage()));
    policy.name = config ? config->name : job.options().table_name.value_or(default_name_);
  }
  ARROW_RETURN_NOT_OK(CheckCatalogName(policy.name, policy.is_glue()));
  if (!policy.database.empty())
    ARROW_RETURN_NOT_OK(CheckCatalogName(policy.database, policy.is_glue()));
  if (job.options().table.sync) return !options.dry_run;
  return InvalidInput("this program cannot sync to ", policy.catalog(),
                      "; link Weir::catalog, and set TableOptions::sync to weir::Sync",
                      is_asked ? "" : ", or set hoodie.datasource.hive_sync.enable to false");
}

void Announced::AddTo(WriteResult& result) && {
  result.published = std::move(published);
  result.synced = std::move(synced);
  result.service_error = BothFailures(result.service_error, failure);
}

Announced Engine::Announce(txn::Job& job, bool syncs, const WriteOptions& options,
                           bool has_committed) const {
  if (options.dry_run) return {};
  std::vector<std::string> published;
  const Status status = Guarded([&] {
    ARROW_RETURN_NOT_OK(publish::AddFormats(job, options.publish));
    return publish::CatchUp(job).Value(&published);
  });
  Announced announced = syncs ? SyncAfterWrite(job, options, has_committed) : Announced();
  announced.published = std::move(published);
  announced.failure = BothFailures(At("publishing failed", status), announced.failure);
  return announced;
}

Announced Engine::SyncAfterWrite(const txn::Job& job, const WriteOptions& options,
                                 bool has_committed) const {
  const WholeStage stage(JobStage::kSync);
  Announced announced;
  const Status status = Guarded([&] {
    if (!has_committed) {
      ARROW_ASSIGN_OR_RAISE(const auto snapshot, scan::Snapshot::Load(job.context()));
      if (!snapshot || snapshot->timeline.CountCommits() == 0) return Status::OK();
    }
    return job.options().table.sync(handle(), {.target = options.sync_to}).Value(&announced.synced);
  });
  announced.failure = At("the sync failed", status);
  if (!status.ok() && !options.sync_to.catalog.empty() && !job.options().sync.has_catalog()) {
    announced.failure = status.WithMessage(
        announced.failure.message(), "; the table has not stored this target, so give it again");
  }
  return announced;
}

}  // namespace weir::engine
