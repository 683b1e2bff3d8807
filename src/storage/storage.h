#pragma once

#include <arrow/io/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"
#include "base/time.h"
#include "storage/disk_file.h"

namespace weir::inline storage {

struct FileEntry {
  std::string name;
  bool is_folder = false;
  int64_t size = 0;
  TimePoint modified;
};

struct ListRequest {
  std::string folder;
  // Only for an object store: all files below the folder and no folders, named by their paths from
  // it, in the order of those paths' bytes.
  bool flat = false;
  std::string after;  // Only for an object store: the page starts after this path.
  std::string token;  // From the page before.
  // Only for a disk, where the size, time and kind of each entry cost far more than its name. It
  // gets all entries with only their names, and erases those that the page is not to have.
  std::function<void(std::vector<FileEntry>&)> sift;
};

struct ListingPage {
  std::vector<FileEntry> entries;
  std::string next_token;  // Empty on the last page.
};

class ObjectClient;

struct StoredObject {
  std::shared_ptr<ObjectClient> client;
  std::string key;
};

// What an object store may do to spare requests for a file.
struct OpenHints {
  int64_t end_bytes = 256 << 10;  // So much of its end is fetched as it is opened.
  // No other content has ever had its name, so what this process has kept of it will do. That also
  // keeps what it is told of by WillNeed.
  bool may_be_kept = false;
};

// The files under one root. Paths are relative to it and use '/'. Folders come into being
// with their first file. A missing file is kNotFound. Thread-safe.
class Storage {
 public:
  virtual ~Storage() = default;

  // A path as messages should show it.
  virtual std::string Describe(const std::string& path) const = 0;

  // A path as Hadoop spells its URI.
  virtual std::string UriOf(const std::string& path) const { return Describe(path); }

  // On an object store each call takes a round trip, and one that failed may still take effect.
  virtual bool is_object_store() const { return false; }
  // What a file from Create holds in memory.
  virtual int64_t upload_bytes() const { return 0; }

  // One request. A missing folder has no entries.
  virtual Result<ListingPage> ListPage(const ListRequest& request) = 0;
  // All of the folder's own entries, by name.
  Result<std::vector<FileEntry>> List(const std::string& folder);

  virtual Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) = 0;
  virtual Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenWith(
      const std::string& path, const OpenHints& /*hints*/) {
    return Open(path);
  }

  // Starts a file that must not exist. It is durable once Close has succeeded, and may be seen
  // partly written before. On a disk, Flush starts what Close waits for.
  virtual Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) = 0;

  // Durably creates `path` with all of `content`, or not at all. Returns false if it exists; of two
  // racing callers exactly one gets true. After a failure the file may exist.
  virtual Result<bool> PutIfAbsent(const std::string& path, std::string_view content) = 0;

  // Durably replaces what is at `path`. Readers see the old content or the new.
  virtual Status Put(const std::string& path, std::string_view content) = 0;

  // Durably, in any order. Deleting what is missing succeeds.
  virtual Status Delete(const std::vector<std::string>& paths) = 0;
  // A power cut may undo it.
  virtual Status DeleteTree(const std::string& folder) = 0;

  // What locks are made of. A file system has the first, and an object store the second.
  virtual Result<std::unique_ptr<DiskFile>> OnDisk(const std::string& path) {
    return Unsupported(Describe(path), " is on no file system");
  }
  virtual StoredObject InStore(const std::string& /*path*/) const { return {}; }
};

// Gives the storage of a folder, by its path from a root.
using StorageTree = std::function<std::shared_ptr<Storage>(const std::string& folder)>;

// Joins two parts of a path, of which either may be empty.
std::string JoinPath(std::string_view folder, std::string_view name);
// What is before and after the last '/'.
std::string_view FolderOf(std::string_view path);
std::string_view NameOf(std::string_view path);

inline bool IsMissingOrDamaged(const Status& status) {
  return Is(ErrorKind::kNotFound, status) || Is(ErrorKind::kCorrupt, status);
}

// For small files only.
Result<std::string> ReadWholeFile(Storage& storage, const std::string& path,
                                  const OpenHints& hints = {});

// Refuses a path that has a `..` in it, as one from a table's own files may. `root` is for the
// message. Links are a matter for Location::OpenConfined.
std::shared_ptr<Storage> Confine(std::shared_ptr<Storage> storage, std::string root);

// The files below `folder`, for a table that lies within another.
std::shared_ptr<Storage> Subfolder(std::shared_ptr<Storage> outer, std::string folder);

}  // namespace weir::inline storage
