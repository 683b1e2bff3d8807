#include "scan/file_slices.h"

#include <algorithm>

#include "scan/current_listing.h"
#include "scan/lost_files.h"

namespace weir::scan {

Result<bool> FollowsBase(const Context& context, const Snapshot& snapshot,
                         const hudi::DataFileName& log, const std::string& base_instant) {
  // In version 6 the name has the slice's instant.
  if (snapshot.config.names_logs_by_slice()) return log.instant >= base_instant;
  // A write of ours that a new base file overtakes starts again, so the archive need not be read.
  if (log.instant < base_instant && log.is_own_log() && snapshot.config.has_only_weir() &&
      snapshot.timeline.FindWrite(log.instant) == nullptr)
    return false;
  return snapshot.Outlasted(context, log.instant, base_instant);
}

namespace {

Result<bool> AppliesTo(const Context& context, const Snapshot& snapshot,
                       const hudi::DataFileName& log, const std::string& base_instant) {
  // Where the name does not tell the writer, each block says whether it was committed.
  const std::string writer = log.Writer(snapshot.config.version);
  const bool may_count = writer.empty() ? log.instant <= snapshot.timeline.latest_time()
                                        : snapshot.timeline.IsCommitted(writer);
  if (!may_count) return false;
  return FollowsBase(context, snapshot, log, base_instant);
}

// The past hides the writes that the timeline and the archive have. One that is in neither would
// count, whenever it was made.
Status CheckNoneIsLater(const Context& context, const Snapshot& past, const FileSlice& slice) {
  std::string latest = slice.base ? slice.base->name.instant : "";
  for (const DataFile& log : slice.logs) {
    const std::string writer = log.name.Writer(past.config.version);
    // On version 6 it may be a log of a write that has been undone.
    if (log.size > 0) latest = std::max(latest, writer);
  }
  if (latest <= past.timeline.latest_time()) return Status::OK();
  return MakeError(ErrorKind::kHistoryGone,
                   Concat(context.storage->Describe(""), ": commit ", latest,
                          " is no longer in the timeline or its archive; choose a later time, or ",
                          "start again from the latest snapshot"));
}

}  // namespace

Status CheckNotCleaned(const Context& context, const Snapshot& snapshot, const FileSlice& slice,
                       const hudi::CleanedFiles& cleaned) {
  if (!cleaned.contains(slice.group) || snapshot.IsReplaced(slice.group)) return Status::OK();
  const std::string base_instant = slice.base ? slice.base->name.instant : "";
  for (const hudi::DataFileName& gone : cleaned.at(slice.group)) {
    if (!snapshot.timeline.IsCommitted(gone.instant)) continue;
    const auto is_gone = [&](const DataFile& log) {
      return log.name.ToString() == gone.ToString();
    };
    bool is_needed = gone.instant > base_instant;
    if (gone.is_log() && std::ranges::any_of(slice.logs, is_gone)) continue;  // Not deleted yet.
    if (gone.is_log()) {
      ARROW_ASSIGN_OR_RAISE(is_needed, AppliesTo(context, snapshot, gone, base_instant));
    }
    if (is_needed) return Cleaned(*context.storage, slice.PathOf({gone}));
  }
  return Status::OK();
}

Result<GroupFiles> GroupEntries(const Storage& storage, const std::string& partition,
                                const std::vector<FileEntry>& entries) {
  GroupFiles groups;
  for (const FileEntry& entry : entries) {
    if (entry.is_folder) continue;
    if (const auto name = hudi::DataFileName::Parse(entry.name)) {
      groups[{partition, name->file_id}].push_back({*name, entry.size});
    } else if (const std::string_view format = hudi::ForeignBaseFormat(entry.name);
               !format.empty()) {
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
                                         const hudi::FileGroupId& group,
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
                          AppliesTo(context, snapshot, file.name, slice.instant));
    if (follows) slice.logs.push_back(file);
  }
  if (snapshot.cleaned != nullptr) {
    ARROW_RETURN_NOT_OK(CheckNotCleaned(context, snapshot, slice, *snapshot.cleaned));
    ARROW_RETURN_NOT_OK(CheckNoneIsLater(context, snapshot, slice));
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
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> entries,
                        WithoutSuperseded(context, snapshot, context.storage)->List(partition));
  ARROW_ASSIGN_OR_RAISE(const GroupFiles groups,
                        GroupEntries(*context.storage, partition, entries));
  ARROW_ASSIGN_OR_RAISE(std::vector<FileSlice> slices, SlicesOf(context, snapshot, groups));
  ARROW_RETURN_NOT_OK(CheckNoneLostIn(context, snapshot, partition, slices));
  return slices;
}

Status Cleaned(const Storage& storage, const std::string& path) {
  return MakeError(ErrorKind::kHistoryGone,
                   "the cleaner has removed " + storage.Describe(path) +
                       ", which the table had at that time; choose a later time, or start again "
                       "from the latest snapshot");
}

OpenHints HintsFor(const Context& context, const DataFile& file) {
  constexpr int64_t kSmallFileBytes = 256 * kKiB;
  // The name of a log of Hudi's may be used again.
  return {.end_bytes = file.size < kSmallFileBytes ? std::max(file.size, kKiB) + 1 : 8 * kKiB,
          .may_be_kept = context.keeps_files && (!file.name.is_log() || file.name.is_own_log())};
}

Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenDataFile(const Context& context,
                                                                  const std::string& path,
                                                                  const OpenHints& hints) {
  auto file = context.storage->OpenWith(path, hints);
  if (file.ok() || KindOf(file.status()) != ErrorKind::kNotFound) return file;
  return Corrupt(file.status().message(), "; if it was cleaned during this call, try again or ",
                 "retain more commits, and otherwise run ", CallTo("check"));
}

}  // namespace weir::scan
