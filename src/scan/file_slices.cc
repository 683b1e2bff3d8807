#include "scan/file_slices.h"

#include <algorithm>

namespace weir {
namespace {

// Whether a log applies on top of the base file that was written at `base_instant`.
bool FollowsBase(const Snapshot& snapshot, const DataFileName& log,
                 const std::string& base_instant) {
  // In version 6 the name has the slice's instant, and each block says whether it was committed.
  if (snapshot.config.version == 6) return log.instant >= base_instant;
  if (!snapshot.timeline.IsCommitted(log.instant)) return false;
  const Instant* write = snapshot.timeline.FindWrite(log.instant);
  return (write != nullptr ? write->completion_time : log.instant) >= base_instant;
}

std::optional<FileSlice> LatestSlice(const Snapshot& snapshot, const FileGroupId& group,
                                     std::vector<DataFile>& files) {
  std::ranges::sort(files, {}, [](const DataFile& file) {
    return std::tie(file.name.instant, file.name.log_version, file.name.write_token);
  });
  FileSlice slice{.group = group};
  for (const DataFile& file : files) {
    if (!file.name.is_log() && snapshot.timeline.IsCommitted(file.name.instant)) {
      slice.base = file;
      slice.instant = file.name.instant;
    }
  }
  for (const DataFile& file : files) {
    if (file.name.is_log() && FollowsBase(snapshot, file.name, slice.instant)) {
      slice.logs.push_back(file);
    }
  }
  if (!slice.base) {
    if (slice.logs.empty()) return std::nullopt;
    slice.instant = slice.logs[0].name.instant;
    if (!snapshot.timeline.IsCommitted(slice.instant)) return std::nullopt;
  }
  if (const auto plan = snapshot.pending_compactions.find(group);
      plan != snapshot.pending_compactions.end()) {
    slice.instant = plan->second;
    slice.compaction_pending = true;
  }
  return slice;
}

std::vector<FileSlice> SlicesOf(const Snapshot& snapshot, const std::string& partition,
                                const std::vector<FileEntry>& entries) {
  std::map<FileGroupId, std::vector<DataFile>> groups;
  for (const FileEntry& entry : entries) {
    const std::optional<DataFileName> name = DataFileName::Parse(entry.name);
    if (name && !entry.is_folder) groups[{partition, name->file_id}].push_back({*name, entry.size});
  }
  std::vector<FileSlice> slices;
  for (auto& [group, files] : groups) {
    if (snapshot.replaced.contains(group)) continue;
    if (auto slice = LatestSlice(snapshot, group, files)) slices.push_back(std::move(*slice));
  }
  return slices;
}

}  // namespace

Result<std::vector<FileSlice>> ListPartition(const Context& context, const Snapshot& snapshot,
                                             const std::string& partition) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, context.storage->List(partition));
  return SlicesOf(snapshot, partition, entries);
}

Result<std::vector<FileSlice>> ListTable(const Context& context, const Snapshot& snapshot) {
  std::vector<FileSlice> slices;
  for (std::vector<std::string> level = {""}; !level.empty();) {
    std::vector<std::string> next_level;
    std::mutex mutex;
    ARROW_RETURN_NOT_OK(context.executor->ParallelFor(level.size(), [&](size_t i) {
      ARROW_ASSIGN_OR_RAISE(const auto entries, context.storage->List(level[i]));
      const bool is_partition = std::ranges::any_of(entries, [](const FileEntry& entry) {
        return entry.name.starts_with(kPartitionMetadataFile);
      });
      auto found = is_partition ? SlicesOf(snapshot, level[i], entries) : std::vector<FileSlice>();
      const std::scoped_lock lock(mutex);
      std::ranges::move(found, std::back_inserter(slices));
      if (is_partition && level[i].empty()) return Status::OK();
      for (const FileEntry& entry : entries) {
        if (entry.is_folder && entry.name != ".hoodie") {
          next_level.push_back(JoinPath(level[i], entry.name));
        }
      }
      return Status::OK();
    }));
    level = std::move(next_level);
  }
  std::ranges::sort(slices, {}, &FileSlice::group);
  return slices;
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenDataFile(const Context& context,
                                                                  const std::string& path) {
  auto file = context.storage->Open(path);
  if (file.ok() || KindOf(file.status()) != ErrorKind::kNotFound) return file;
  return Corrupt(file.status().message());
}

}  // namespace weir
