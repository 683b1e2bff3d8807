#pragma once

#include <arrow/io/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/errors.h"

namespace weir {

struct FileEntry {
  std::string name;
  bool is_folder = false;
  int64_t size = 0;
  TimePoint modified;
};

// Held until it is destroyed, or its process ends.
class StorageLock {
 public:
  virtual ~StorageLock() = default;
};

// The files of one table. Paths are relative to its root and use '/'. Folders come into being
// with their first file. A missing file is kNotFound. Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  // A path as messages should show it.
  virtual std::string Describe(const std::string& path) const = 0;

  // The folder's own entries, by name. A missing folder has none.
  virtual Result<std::vector<FileEntry>> List(const std::string& folder) = 0;

  virtual Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) = 0;

  // Starts a file that must not exist. It is durable once Close has succeeded, and may be seen
  // partly written before.
  virtual Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) = 0;

  // Durably creates `path` with all of `content`, or not at all. Returns false if it exists; of two
  // racing callers exactly one gets true. After a failure the file may exist.
  virtual Result<bool> PutIfAbsent(const std::string& path, std::string_view content) = 0;

  // Deleting what is missing succeeds.
  virtual Status Delete(const std::string& path) = 0;
  virtual Status DeleteTree(const std::string& folder) = 0;

  // Waits until no other Weir writer holds the lock on `folder`, which must exist.
  virtual Result<std::unique_ptr<StorageLock>> Lock(const std::string& folder) = 0;
};

// Joins two parts of a path, of which either may be empty.
std::string JoinPath(std::string_view folder, std::string_view name);

// For small files only.
Result<std::string> ReadWholeFile(Storage& storage, const std::string& path);

}  // namespace weir
