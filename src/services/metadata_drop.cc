#include "metadata/upkeep.h"
#include "services/services.h"

namespace weir::services {
namespace {

// The index is the only sign that the table's keys hold across partitions.
Status KeepKeysGlobal(const txn::TableLock& lock, const hudi::TableConfig& config) {
  if (config.created_by_weir || config.partition.empty() || config.global_key || config.buckets)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const bool is_global, hudi::IsRecordIndexGlobal(lock.context()));
  if (!is_global) return Status::OK();
  return lock.ChangeSettings([](state::Settings& settings) {
    settings.conventions[kIndexTypeKey] = "GLOBAL_SIMPLE";
    return Status::OK();
  });
}

}  // namespace

Result<std::vector<std::string>> DropMetadata(txn::Job& job, bool keeps_files, bool dry_run) {
  Storage& storage = job.storage();
  // Before the lock is taken, which would leave files in the folder.
  ARROW_ASSIGN_OR_RAISE(std::optional<hudi::TableConfig> config, state::LoadConfig(storage));
  std::shared_ptr<txn::TableLock> lock;
  if (config && !dry_run) {
    ARROW_ASSIGN_OR_RAISE(lock, job.Lock());
    ARROW_ASSIGN_OR_RAISE(config, state::LoadConfig(storage));
  }
  if (!config) return hudi::NoSuchTable(storage);
  keeps_files &= config->has_metadata_table;
  std::vector<std::string> dropped = std::exchange(config->metadata_indexes, {});
  if (config->has_metadata_table && !keeps_files)
    dropped.insert(dropped.begin(), hudi::kFilesPartition);
  if (dry_run) return dropped;

  if (keeps_files) {  // A pending compaction may name the indexes' files.
    ARROW_ASSIGN_OR_RAISE(const hudi::Timeline timeline,
                          hudi::Timeline::Load(storage, *config, lock.get()));
    ARROW_RETURN_NOT_OK(metadata::ChangeMetadata(*lock, *config, timeline));
  }
  if (std::ranges::count(dropped, hudi::kRecordIndex) > 0)
    ARROW_RETURN_NOT_OK(KeepKeysGlobal(*lock, *config));
  ARROW_RETURN_NOT_OK(hudi::UnlistMetadata(*lock, storage, keeps_files));
  ARROW_RETURN_NOT_OK(hudi::ForgetCostlyIndexes(*lock, job.context()));
  ARROW_RETURN_NOT_OK(keeps_files ? metadata::DeleteIndexFolders(*lock)
                                  : storage.DeleteTree(hudi::kMetadataFolder));
  return dropped;
}

}  // namespace weir::services
