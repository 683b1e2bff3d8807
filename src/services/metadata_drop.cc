#include "hudi/properties/config_files.h"
#include "metadata/upkeep.h"
#include "services/services.h"

namespace weir::services {
namespace {

// The index is the only sign that the table's keys hold across partitions.
Status KeepKeysGlobal(const Context& context, const hudi::TableConfig& config) {
  if (config.created_by_weir || config.partition.empty() || config.global_key || config.buckets)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const bool is_global, hudi::IsRecordIndexGlobal(context));
  if (!is_global) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(Conventions conventions, hudi::ReadConventions(*context.storage));
  conventions[kIndexTypeKey] = "GLOBAL_SIMPLE";
  return hudi::WriteConventions(*context.storage, conventions);
}

Status DeleteIndexFolders(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(hudi::kMetadataFolder));
  for (const FileEntry& entry : entries) {
    if (!entry.is_folder || entry.name.starts_with('.') || entry.name == hudi::kFilesPartition)
      continue;
    ARROW_RETURN_NOT_OK(storage.DeleteTree(JoinPath(hudi::kMetadataFolder, entry.name)));
  }
  return Status::OK();
}

}  // namespace

Result<std::vector<std::string>> DropMetadata(txn::Job& job, bool keeps_files, bool dry_run) {
  Storage& storage = job.storage();
  // Before the lock is taken, which would leave files in the folder.
  ARROW_ASSIGN_OR_RAISE(std::optional<hudi::TableConfig> config, hudi::LoadConfig(storage));
  std::shared_ptr<StorageLock> lock;
  if (config && !dry_run) {
    ARROW_ASSIGN_OR_RAISE(lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(config, hudi::LoadConfig(storage));
  }
  if (!config) return hudi::NoSuchTable(storage);
  keeps_files &= config->has_metadata_table;
  std::vector<std::string> dropped = std::exchange(config->metadata_indexes, {});
  if (config->has_metadata_table && !keeps_files)
    dropped.insert(dropped.begin(), hudi::kFilesPartition);
  if (dry_run) return dropped;

  if (keeps_files) {  // A pending compaction may name the indexes' files.
    ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline, hudi::Timeline::List(storage, *config));
    ARROW_RETURN_NOT_OK(metadata::ChangeMetadata(job, *config, timeline));
  }
  ARROW_RETURN_NOT_OK(job.CheckLock());
  if (std::ranges::count(dropped, hudi::kRecordIndex) > 0)
    ARROW_RETURN_NOT_OK(KeepKeysGlobal(job.context(), *config));
  ARROW_RETURN_NOT_OK(hudi::UnlistMetadata(storage, keeps_files));
  ARROW_RETURN_NOT_OK(hudi::ForgetCostlyIndexes(job.context()));
  ARROW_RETURN_NOT_OK(keeps_files ? DeleteIndexFolders(storage)
                                  : storage.DeleteTree(hudi::kMetadataFolder));
  return dropped;
}

}  // namespace weir::services
