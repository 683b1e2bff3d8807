// The calls of a Table that change it.

#include "base/column_names.h"
#include "base/log.h"
#include "services/archival.h"
#include "services/cleaning.h"
#include "services/clustering.h"
#include "services/compaction.h"
#include "services/due_services.h"
#include "services/metadata_drop.h"
#include "services/purge.h"
#include "services/savepoints.h"
#include "table/sync_hook.h"
#include "table/table_factory.h"
#include "table/table_state.h"
#include "write/new_table.h"
#include "write/table_write.h"

namespace weir {
namespace {

Status CheckMeantFor(std::string_view call, const ServiceOptions& options) {
  for (const auto& [is_given, name, owner] :
       {std::tuple(!options.retain.empty(), "retain", "Clean"),
        {!options.sort_by.empty(), "sort_by", "Cluster"},
        {options.keep_files, "keep_files", "DropMetadata"}}) {
    if (is_given && call != owner) return InvalidInput(name, " is for ", owner, ", not ", call);
  }
  return Status::OK();
}

}  // namespace

Result<WriteResult> TableFactory::Write(const Table& table, WriteRequest request) {
  const Table::State& state = *table.state_;
  return Guarded([&]() -> Result<WriteResult> {
    request.default_name = state.default_name;
    ARROW_ASSIGN_OR_RAISE(Job job, state.StartJob());
    job.SetCrew(request.crew);
    ARROW_ASSIGN_OR_RAISE(const bool syncs,
                          SyncsAfterWrite(job, request.options, state.default_name));
    ARROW_ASSIGN_OR_RAISE(WriteResult result, WriteTable(job, request));
    if (request.options.services && !result.instant.empty() && !result.repeated)
      RunDueServices(job, result);
    if (syncs) SyncAfterWrite(table, job, request.options, result);
    result.spilled_bytes = job.context().work->spill_file().bytes_written();
    result.peak_memory_bytes = job.context().budget->peak_bytes();
    return result;
  });
}

Result<ServiceResult> TableFactory::Compact(const Table& table, const Crew& crew) {
  return table.state_->WithJob(/*dry_run=*/false, [&](Job& job) {
    job.SetCrew(&crew);
    return weir::Compact(job, /*dry_run=*/false);
  });
}

Status Table::Create(const arrow::Schema& columns) const {
  return Guarded([&] {
    ARROW_ASSIGN_OR_RAISE(Job job, state_->StartJob());
    return At(job.storage().Describe(""), CreateEmptyTable(job, state_->default_name, columns));
  });
}

Result<WriteResult> Table::Upsert(const Input& input, const WriteOptions& options) const {
  return TableFactory::Write(*this, {Operation::kUpsert, options, input.source_.get()});
}

Result<WriteResult> Table::Append(const Input& input, const WriteOptions& options) const {
  return TableFactory::Write(*this, {Operation::kAppend, options, input.source_.get()});
}

Result<WriteResult> Table::Overwrite(const Input& input, OverwriteScope scope,
                                     const WriteOptions& options) const {
  const Operation operation = scope == OverwriteScope::kTable ? Operation::kOverwriteTable
                                                              : Operation::kOverwritePartitions;
  return TableFactory::Write(*this, {operation, options, input.source_.get()});
}

Result<WriteResult> Table::Delete(const Input& input, const WriteOptions& options) const {
  return TableFactory::Write(*this, {Operation::kDelete, options, input.source_.get()});
}

Result<WriteResult> Table::DeleteWhere(const std::string& condition,
                                       const WriteOptions& options) const {
  return TableFactory::Write(*this, {Operation::kDelete, options, nullptr, condition});
}

Result<ServiceResult> Table::Compact(const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("Compact", options));
  return state_->WithJob(options.dry_run,
                         [&](Job& job) { return weir::Compact(job, options.dry_run); });
}

Result<ServiceResult> Table::Clean(const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("Clean", options));
  return state_->WithJob(options.dry_run, [&](Job& job) -> Result<ServiceResult> {
    Retention retention = job.options().services.retention();
    ARROW_RETURN_NOT_OK(options.retain.empty()
                            ? CheckRetentionIsKnown(job)
                            : Retention::Parse(options.retain).Value(&retention));
    return weir::Clean(job, retention, options.dry_run);
  });
}

Result<ServiceResult> Table::Archive(const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("Archive", options));
  return state_->WithJob(options.dry_run,
                         [&](Job& job) { return weir::Archive(job, options.dry_run); });
}

Result<ServiceResult> Table::Cluster(const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("Cluster", options));
  return state_->WithJob(options.dry_run, [&](Job& job) {
    return weir::Cluster(job, options.sort_by, options.dry_run);
  });
}

Result<ServiceResult> Table::Purge(const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("Purge", options));
  const TableOptions own = TableFactory::PartsOf(*this).second;
  const auto open = [&](const std::string& path) -> Result<Job> {
    ARROW_ASSIGN_OR_RAISE(const Table view,
                          state_->open_other ? state_->open_other(path)
                                             : Open(path, {.threads = own.threads,
                                                           .storage_options = own.storage_options,
                                                           .cancelled = own.cancelled}));
    return view.state_->StartJob();
  };
  return state_->WithJob(options.dry_run,
                         [&](Job& job) { return weir::Purge(job, options.dry_run, open); });
}

Result<SavepointInfo> Table::CreateSavepoint(const std::string& time, const std::string& comment,
                                             const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("CreateSavepoint", options));
  return state_->WithJob(options.dry_run, [&](Job& job) {
    return weir::CreateSavepoint(job, time, comment, options.dry_run);
  });
}

Result<SavepointInfo> Table::DropSavepoint(const std::string& instant,
                                           const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("DropSavepoint", options));
  return state_->WithJob(options.dry_run, [&](Job& job) {
    return weir::DropSavepoint(job, instant, options.dry_run);
  });
}

Result<ServiceResult> Table::Restore(const std::string& savepoint,
                                     const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("Restore", options));
  return state_->WithJob(options.dry_run, [&](Job& job) -> Result<ServiceResult> {
    ARROW_ASSIGN_OR_RAISE(const bool syncs,
                          SyncsAfterWrite(job, {.dry_run = options.dry_run}, state_->default_name));
    ARROW_ASSIGN_OR_RAISE(ServiceResult result, weir::Restore(job, savepoint, options.dry_run));
    // It may have brought back partitions that the catalog has dropped.
    if (syncs) {
      ARROW_RETURN_NOT_OK(At("the table is restored, but the catalog needs `weir sync`",
                             job.options().table.sync(*this, {})));
    }
    return result;
  });
}

Result<std::vector<std::string>> Table::DropMetadata(const ServiceOptions& options) const {
  ARROW_RETURN_NOT_OK(CheckMeantFor("DropMetadata", options));
  return Guarded([&]() -> Result<std::vector<std::string>> {
    ARROW_ASSIGN_OR_RAISE(Job job, state_->StartJob());
    return weir::DropMetadata(job, options.keep_files, options.dry_run);
  });
}

}  // namespace weir
