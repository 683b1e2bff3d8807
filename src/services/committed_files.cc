#include "services/committed_files.h"

namespace weir {

void CommittedFiles::Add(const Instant& instant, const CommitMetadata& commit) {
  if (!instants_.insert(instant.time).second) return;
  for (const FileGroupId& group : commit.replaced) {
    replaced_.insert(group);
    groups_.erase(group);
  }
  for (const WriteStat& stat : commit.stats) {
    const std::optional<File> file = File::Of(instant, stat);
    const FileGroupId group{std::string(FolderOf(stat.path)), stat.group.file_id};
    if (file && !replaced_.contains(group)) file->AddTo(groups_[group], version_);
  }
}

}  // namespace weir
