#pragma once

#include <optional>
#include <vector>

#include "scan/snapshot.h"
#include "storage/context.h"

namespace weir {

struct DataFile {
  DataFileName name;
  int64_t size = 0;
};

// The files that hold a file group's current rows.
struct FileSlice {
  FileGroupId group;
  std::optional<DataFile> base;
  std::vector<DataFile> logs;  // In the order that they apply.
  // The instant that new logs build on: that of the base file or of a pending compaction.
  std::string instant;
  bool compaction_pending = false;

  std::string PathOf(const DataFile& file) const {
    return JoinPath(group.partition, file.name.ToString());
  }
};

// Lists just that folder.
Result<std::vector<FileSlice>> ListPartition(const Context& context, const Snapshot& snapshot,
                                             const std::string& partition);

// Sorted by partition and file id.
Result<std::vector<FileSlice>> ListTable(const Context& context, const Snapshot& snapshot);

// A file that the table needs and storage lacks is kCorrupt.
Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenDataFile(const Context& context,
                                                                  const std::string& path);

}  // namespace weir
