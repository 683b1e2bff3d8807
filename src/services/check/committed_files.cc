#include "services/check/committed_files.h"

namespace weir::services {

void CommittedFiles::Add(const hudi::Instant& instant, const hudi::CommitMetadata& commit) {
  if (!instants_.insert(instant.time).second) return;
  for (const hudi::FileGroupId& group : commit.replaced) {
    replaced_.insert(group);
    groups_.erase(group);
  }
  for (const hudi::WriteStat& stat : commit.stats) {
    const std::optional<File> file = File::Of(instant, stat);
    const hudi::FileGroupId group{std::string(FolderOf(stat.path)), stat.group.file_id};
    if (file && !replaced_.contains(group)) file->AddTo(groups_[group], version_);
  }
}

}  // namespace weir::services
