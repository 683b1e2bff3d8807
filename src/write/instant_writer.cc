#include "write/instant_writer.h"

#include "format/partition_path.h"
#include "write/written_files.h"

namespace weir {

Result<bool> InstantWriter::Announce(const std::string& partition, const DataFileName& name,
                                     bool is_new_group) {
  Storage& storage = job_.storage();
  ARROW_ASSIGN_OR_RAISE(
      const bool is_own,
      storage.PutIfAbsent(
          MarkerPath(instant(), partition, name, is_new_group, snapshot_.config.version), ""));
  if (!is_own) return false;
  bool prepare_partition = false;
  {
    const std::scoped_lock lock(mutex_);
    data_files_.push_back(JoinPath(partition, name.ToString()));
    prepare_partition = is_new_group && prepared_partitions_.insert(partition).second;
  }
  ARROW_RETURN_NOT_OK(CheckNotRolledBack());
  if (prepare_partition) {
    ARROW_RETURN_NOT_OK(storage.PutIfAbsent(JoinPath(partition, kPartitionMetadataFile),
                                            PartitionMetadata(partition, instant())));
  }
  return true;
}

void InstantWriter::ChooseRun() {
  run_ = static_cast<int>(1 + (job_.context().random->NextBits() % 1'000'000'000));
}

Status InstantWriter::DeleteOwnFiles() {
  return DeleteUncommitted(job_.storage(), snapshot_.config, data_files_);
}

}  // namespace weir
