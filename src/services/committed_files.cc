#include "services/committed_files.h"

namespace weir {

void CommittedFiles::Add(const Instant& instant, const CommitMetadata& commit) {
  if (!instants_.insert(instant.time).second) return;
  for (const FileGroupId& group : commit.replaced) {
    replaced_.insert(group);
    groups_.erase(group);
  }
  for (const WriteStat& stat : commit.stats) {
    const std::optional<DataFileName> name = DataFileName::Parse(NameOf(stat.path));
    const FileGroupId group{std::string(FolderOf(stat.path)), stat.group.file_id};
    if (!name || !StaysInTable(stat.path) || replaced_.contains(group)) continue;
    const File added{*name, stat.bytes, instant.completion_time};
    std::vector<File>& files = groups_[group];
    if (std::ranges::any_of(files, [&](const File& known) { return Supersedes(known, added); }))
      continue;
    std::erase_if(files, [&](const File& known) { return Supersedes(added, known); });
    files.push_back(added);
  }
}

bool CommittedFiles::Supersedes(const File& base, const File& other) const {
  const bool goes_by_completion = other.name.is_log() && version_ > 6;
  return !base.name.is_log() &&
         base.name.instant > (goes_by_completion ? other.completion_time : other.name.instant);
}

}  // namespace weir
