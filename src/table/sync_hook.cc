#include "table/sync_hook.h"

#include "format/config_files.h"

namespace weir {

Result<bool> SyncsAfterWrite(const Job& job, const WriteOptions& options,
                             const std::string& default_name) {
  const SyncTarget& target = options.sync_to;
  const bool is_asked = !target.catalog.empty() || !target.database.empty() || !target.name.empty();
  SyncPolicy policy = job.options().sync;
  if (is_asked) {
    TableOptions given = job.options().table;
    ARROW_ASSIGN_OR_RAISE(given.settings, WithTarget(given.settings, target));
    ARROW_ASSIGN_OR_RAISE(const SettingMap stored, ReadStoredOptions(job.storage()));
    ARROW_ASSIGN_OR_RAISE(const Options parsed, ParseOptions(given, stored));
    policy = parsed.sync;
  } else if (!policy.after_writes.value_or(policy.has_catalog())) {
    return false;
  }
  ARROW_RETURN_NOT_OK(policy.CheckMode());
  if (policy.name.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> config, LoadConfig(job.storage()));
    ARROW_RETURN_NOT_OK(
        CheckHiveName(config ? config->name : job.options().table_name.value_or(default_name)));
  }
  if (job.options().table.sync) return !options.dry_run;
  return InvalidInput("this program cannot sync to ", policy.catalog(),
                      "; link Weir::catalog, and set TableOptions::sync to weir::Sync",
                      is_asked ? "" : ", or set hoodie.datasource.hive_sync.enable to false");
}

void SyncAfterWrite(const Table& table, const Job& job, const WriteOptions& options,
                    WriteResult& result) {
  const Status status = Guarded([&] {
    if (result.instant.empty()) {
      ARROW_ASSIGN_OR_RAISE(const auto snapshot, Snapshot::Load(job.context()));
      if (!snapshot || snapshot->timeline.Commits().empty()) return Status::OK();
    }
    return job.options().table.sync(table, {.target = options.sync_to}).Value(&result.synced);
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

}  // namespace weir
