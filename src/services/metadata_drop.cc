#include "services/metadata_drop.h"

#include "format/config_files.h"
#include "format/index_definitions.h"
#include "write/metadata_upkeep.h"

namespace weir {
namespace {

// The index is the only sign that the table's keys hold across partitions.
Status KeepKeysGlobal(const Context& context, const TableConfig& config) {
  if (config.created_by_weir || config.partition.empty() || config.global_key || config.buckets)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const bool is_global, IsRecordIndexGlobal(context));
  if (!is_global) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(Conventions conventions, ReadConventions(*context.storage));
  conventions[kIndexTypeKey] = "GLOBAL_SIMPLE";
  return WriteConventions(*context.storage, conventions);
}

Status DeleteIndexFolders(Storage& storage) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, storage.List(kMetadataFolder));
  for (const FileEntry& entry : entries) {
    if (!entry.is_folder || entry.name.starts_with('.') || entry.name == kFilesPartition) continue;
    ARROW_RETURN_NOT_OK(storage.DeleteTree(JoinPath(kMetadataFolder, entry.name)));
  }
  return Status::OK();
}

}  // namespace

Result<std::vector<std::string>> DropMetadata(Job& job, bool keeps_files, bool dry_run) {
  Storage& storage = job.storage();
  // Before the lock is taken, which would leave files in the folder.
  ARROW_ASSIGN_OR_RAISE(std::optional<TableConfig> config, LoadConfig(storage));
  std::shared_ptr<StorageLock> lock;
  if (config && !dry_run) {
    ARROW_ASSIGN_OR_RAISE(lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(config, LoadConfig(storage));
  }
  if (!config) return NoSuchTable(storage);
  keeps_files &= config->has_metadata_table;
  std::vector<std::string> dropped = std::exchange(config->metadata_indexes, {});
  if (config->has_metadata_table && !keeps_files) dropped.insert(dropped.begin(), kFilesPartition);
  if (dry_run) return dropped;

  if (keeps_files) {  // A pending compaction may name the indexes' files.
    ARROW_ASSIGN_OR_RAISE(const Timeline timeline, Timeline::List(storage, *config));
    ARROW_RETURN_NOT_OK(ChangeMetadata(job, *config, timeline));
  }
  ARROW_RETURN_NOT_OK(job.CheckLock());
  if (std::ranges::count(dropped, kRecordIndex) > 0)
    ARROW_RETURN_NOT_OK(KeepKeysGlobal(job.context(), *config));
  ARROW_RETURN_NOT_OK(UnlistMetadata(storage, keeps_files));
  ARROW_RETURN_NOT_OK(ForgetCostlyIndexes(job.context()));
  ARROW_RETURN_NOT_OK(keeps_files ? DeleteIndexFolders(storage)
                                  : storage.DeleteTree(kMetadataFolder));
  return dropped;
}

}  // namespace weir
