#pragma once

#include <optional>
#include <span>
#include <vector>

#include "config/context.h"
#include "hudi/log/merged_logs.h"
#include "scan/snapshot.h"

namespace weir::scan {

struct DataFile {
  hudi::DataFileName name;
  int64_t size = 0;
};

// The files that hold a file group's current rows.
struct FileSlice {
  hudi::FileGroupId group;
  std::optional<DataFile> base;
  std::vector<DataFile> logs;  // In the order that they apply.
  // The instant that new logs build on: that of the base file or of a pending compaction.
  std::string instant;
  bool compaction_pending = false;

  int64_t bytes() const {
    int64_t sum = base ? base->size : 0;
    for (const DataFile& log : logs) sum += log.size;
    return sum;
  }

  // The logs that a reader needs: all but those that a later one has taken in.
  std::vector<DataFile> LogsToRead(int table_version) const {
    std::vector<DataFile> with_content = logs;
    // On version 6, an undo may leave a log behind, empty. Any other that is empty is damaged.
    std::erase_if(with_content, [&](const DataFile& log) {
      return table_version == 6 && log.size == 0 && log.name.log_tier();
    });
    return hudi::UnmergedLogs<DataFile>(with_content, table_version);
  }

  // By a pending compaction or clustering.
  bool IsClaimed(const Snapshot& snapshot) const {
    return compaction_pending || snapshot.being_clustered.contains(group);
  }

  std::string PathOf(const DataFile& file) const {
    return JoinPath(group.partition, file.name.ToString());
  }
};

// All versions of each file group's files, committed or not, in the order that they were written.
using GroupFiles = std::map<hudi::FileGroupId, std::vector<DataFile>>;

// From the entries of a partition's folder. Fails if it has base files of another format.
Result<GroupFiles> GroupEntries(const Storage& storage, const std::string& partition,
                                const std::vector<FileEntry>& entries);

// Lists just that folder.
Result<GroupFiles> ListGroups(const Context& context, const std::string& partition);

// The group's slice in the snapshot, if it has one. Fails if the cleaner has removed a part of it.
Result<std::optional<FileSlice>> SliceOf(const Context& context, const Snapshot& snapshot,
                                         const hudi::FileGroupId& group,
                                         std::span<const DataFile> files);
Result<std::vector<FileSlice>> SlicesOf(const Context& context, const Snapshot& snapshot,
                                        const GroupFiles& groups);

// Lists just that folder. Fails if a committed file is lost.
Result<std::vector<FileSlice>> ListPartition(const Context& context, const Snapshot& snapshot,
                                             const std::string& partition);

// Whether a committed log belongs after the base file that was written at `base_instant`.
Result<bool> FollowsBase(const Context& context, const Snapshot& snapshot,
                         const hudi::DataFileName& log, const std::string& base_instant);

// Fails if the slice, which may have no files, lacks one of `cleaned` that the snapshot has.
Status CheckNotCleaned(const Context& context, const Snapshot& snapshot, const FileSlice& slice,
                       const hudi::CleanedFiles& cleaned);

// The error for a file of the past that is gone.
Status Cleaned(const Storage& storage, const std::string& path);

// A file that the table needs and storage lacks is kCorrupt.
Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenDataFile(const Context& context,
                                                                  const std::string& path,
                                                                  const OpenHints& hints = {});
// For a file of a slice, of which no more is fetched than a reader is sure to want.
OpenHints HintsFor(const Context& context, const DataFile& file);

}  // namespace weir::scan
