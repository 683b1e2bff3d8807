#include "scan/file_slices.h"

#include <algorithm>

namespace weir {
namespace {

// Whether a log applies on top of the base file that was written at `base_instant`.
Result<bool> FollowsBase(const Context& context, const Snapshot& snapshot, const DataFileName& log,
                         const std::string& base_instant) {
  // In version 6 the name has the slice's instant, and each block says whether it was committed.
  if (snapshot.config.version == 6) {
    return log.instant >= base_instant && log.instant <= snapshot.timeline.latest_time();
  }
  if (!snapshot.timeline.IsCommitted(log.instant)) return false;
  return snapshot.Outlasted(context, log.instant, base_instant);
}

Status CheckNotCleaned(const Context& context, const Snapshot& snapshot, const FileSlice& slice) {
  if (snapshot.cleaned == nullptr || !snapshot.cleaned->contains(slice.group)) return Status::OK();
  for (const DataFileName& gone : snapshot.cleaned->at(slice.group)) {
    if (!snapshot.timeline.IsCommitted(gone.instant)) continue;
    const auto is_gone = [&](const DataFile& log) {
      return log.name.ToString() == gone.ToString();
    };
    bool is_needed = gone.instant > slice.instant;
    if (gone.is_log() && std::ranges::any_of(slice.logs, is_gone)) continue;  // Not deleted yet.
    if (gone.is_log()) {
      ARROW_ASSIGN_OR_RAISE(is_needed, FollowsBase(context, snapshot, gone, slice.instant));
    }
    if (is_needed) return Cleaned(*context.storage, slice.PathOf({gone}));
  }
  return Status::OK();
}

}  // namespace

Result<GroupFiles> GroupEntries(const Storage& storage, const std::string& partition,
                                const std::vector<FileEntry>& entries) {
  GroupFiles groups;
  for (const FileEntry& entry : entries) {
    if (entry.is_folder) continue;
    if (const auto name = DataFileName::Parse(entry.name)) {
      groups[{partition, name->file_id}].push_back({*name, entry.size});
    } else if (const std::string_view format = ForeignBaseFormat(entry.name); !format.empty()) {
      return Unsupported(storage.Describe(JoinPath(partition, entry.name)), ": ", format,
                         " base files are not supported");
    }
  }
  for (auto& [group, files] : groups) {
    std::ranges::sort(files, {}, [](const DataFile& file) {
      return std::tie(file.name.instant, file.name.log_version, file.name.write_token);
    });
  }
  return groups;
}

Result<GroupFiles> ListGroups(const Context& context, const std::string& partition) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, context.storage->List(partition));
  return GroupEntries(*context.storage, partition, entries);
}

Result<std::optional<FileSlice>> SliceOf(const Context& context, const Snapshot& snapshot,
                                         const FileGroupId& group,
                                         std::span<const DataFile> files) {
  if (snapshot.IsReplaced(group)) return std::nullopt;
  FileSlice slice{.group = group};
  for (const DataFile& file : files) {
    if (!file.name.is_log() && snapshot.timeline.IsCommitted(file.name.instant)) {
      slice.base = file;
      slice.instant = file.name.instant;
    }
  }
  for (const DataFile& file : files) {
    if (!file.name.is_log()) continue;
    ARROW_ASSIGN_OR_RAISE(const bool follows,
                          FollowsBase(context, snapshot, file.name, slice.instant));
    if (follows) slice.logs.push_back(file);
  }
  ARROW_RETURN_NOT_OK(CheckNotCleaned(context, snapshot, slice));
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

Result<std::vector<FileSlice>> SlicesOf(const Context& context, const Snapshot& snapshot,
                                        const GroupFiles& groups) {
  std::vector<FileSlice> slices;
  for (const auto& [group, files] : groups) {
    ARROW_ASSIGN_OR_RAISE(std::optional<FileSlice> slice, SliceOf(context, snapshot, group, files));
    if (slice) slices.push_back(std::move(*slice));
  }
  return slices;
}

Result<std::vector<FileSlice>> ListPartition(const Context& context, const Snapshot& snapshot,
                                             const std::string& partition) {
  ARROW_ASSIGN_OR_RAISE(const GroupFiles groups, ListGroups(context, partition));
  return SlicesOf(context, snapshot, groups);
}

Status Cleaned(const Storage& storage, const std::string& path) {
  return MakeError(ErrorKind::kHistoryGone,
                   "the cleaner has removed " + storage.Describe(path) +
                       ", which the table had at that time; choose a later time, or start again "
                       "from the latest snapshot");
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenDataFile(const Context& context,
                                                                  const std::string& path) {
  auto file = context.storage->Open(path);
  if (file.ok() || KindOf(file.status()) != ErrorKind::kNotFound) return file;
  return Corrupt(file.status().message());
}

}  // namespace weir
