// A write, and the sync that follows it, though this library does not link the one that syncs.

#include "engine/engine.h"
#include "services/services.h"
#include "state/settings.h"

namespace weir::engine {

Result<WriteResult> Engine::Write(write::WriteRequest request) const {
  return Guarded([&]() -> Result<WriteResult> {
    request.default_name = default_name_;
    if (!request.is_refresh)
      ARROW_RETURN_NOT_OK(spark_job_.CheckOperation(HudiName(request.operation)));
    request.repeated_key_remedy = spark_job_.repeated_key_remedy();
    ARROW_ASSIGN_OR_RAISE(txn::Job job, StartJob());
    ARROW_ASSIGN_OR_RAISE(const bool syncs, SyncsAfterWrite(job, request.options));
    ARROW_ASSIGN_OR_RAISE(WriteResult result, write::WriteTable(job, request));
    if (request.options.services && !result.instant.empty() && !result.repeated)
      services::RunDueServices(job, result);
    if (syncs) SyncAfterWrite(job, request.options, result);
    result.spilled_bytes = job.context().work->spill_file().bytes_written();
    result.peak_memory_bytes = job.context().budget->peak_bytes();
    return result;
  });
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
    ARROW_RETURN_NOT_OK(
        CheckHiveName(config ? config->name : job.options().table_name.value_or(default_name_)));
  }
  if (job.options().table.sync) return !options.dry_run;
  return InvalidInput("this program cannot sync to ", policy.catalog(),
                      "; link Weir::catalog, and set TableOptions::sync to weir::Sync",
                      is_asked ? "" : ", or set hoodie.datasource.hive_sync.enable to false");
}

void Engine::SyncAfterWrite(const txn::Job& job, const WriteOptions& options,
                            WriteResult& result) const {
  const Status status = Guarded([&] {
    if (result.instant.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto snapshot, scan::Snapshot::Load(job.context()));
      if (!snapshot || snapshot->timeline.Commits().empty()) return Status::OK();
    }
    return job.options().table.sync(handle(), {.target = options.sync_to}).Value(&result.synced);
  });
  if (status.ok()) return;
  Status failure = At("the sync failed", status);
  if (!options.sync_to.catalog.empty() && !job.options().sync.has_catalog()) {
    failure = failure.WithMessage(failure.message(),
                                  "; the table has not stored this target, so give it again");
  }
  const Status& earlier = result.service_error;
  result.service_error =
      earlier.ok() ? failure : earlier.WithMessage(earlier.message(), "; and ", failure.message());
}

}  // namespace weir::engine
