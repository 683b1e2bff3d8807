#pragma once

#include <string>
#include <vector>

#include "config/context.h"

namespace weir::hudi {

constexpr const char* kHistoryFolder = ".hoodie/timeline/history";

// Which Parquet files make up the archived timeline, from table version 8 on.
struct HistoryManifest {
  // Its name is `<first instant>_<last instant>_<level>.parquet`.
  struct File {
    std::string name;
    int64_t bytes = 0;

    std::string path() const { return JoinPath(kHistoryFolder, name); }
  };

  int version = 0;           // 0 if nothing has been archived.
  bool is_confirmed = true;  // Hudi takes the same version for the current one.
  std::vector<File> files;
  std::vector<FileEntry> folder;  // All that was in the folder when it was loaded.

  static Result<HistoryManifest> Load(const Context& context);

  // Has Hudi take this version for the current one.
  Status Confirm(Storage& storage) const;

  // Makes `next` the files of the next version. Then it deletes what neither version needs.
  Status Advance(Storage& storage, const std::vector<File>& next) const;
};

}  // namespace weir::hudi
