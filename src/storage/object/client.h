#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/object/object_cache.h"
#include "storage/storage.h"

namespace weir::inline storage {

// The requests that Weir makes of one bucket, which each kind of store implements. A request has
// succeeded only if its whole answer says so, and is retried for a bounded time. Errors name the
// object and the remedy. Thread-safe.
class ObjectClient {
 public:
  struct Download {
    int64_t bytes = 0;  // How many were read.
    int64_t object_size = 0;
    std::string etag;
  };

  struct Upload {
    std::string key;
    std::string id;
    std::string tag;
    std::vector<std::string> part_etags;
  };

  virtual ~ObjectClient() = default;

  virtual std::string Describe(const std::string& key) const = 0;

  // The request's folder is a whole prefix, without its last '/'. Some stores list in no order. A
  // request with `after` fails with kUnsupported once this one is known to be among them.
  virtual Result<ListingPage> List(const ListRequest& request) = 0;

  // Fills `out` from `offset` on; without one, with as much of the object's end as it has room for.
  virtual Result<Download> Get(const std::string& key, std::optional<int64_t> offset,
                               std::span<uint8_t> out) = 0;

  // Writes only if the object has `etag` or, if that is empty, does not exist. Returns the new
  // ETag, or nothing if the condition failed. A retry recognises its own earlier success.
  virtual Result<std::optional<std::string>> PutIf(const std::string& key, std::string_view content,
                                                   const std::string& etag) = 0;
  virtual Status Put(const std::string& key, std::string_view content) = 0;

  // Some stores take conditions and ignore them. To find that out, this puts `content`, which the
  // object must have already, on conditions that do not hold, and fails if the store lets it.
  virtual Status CheckConditions(const std::string& key, std::string_view content) = 0;
  virtual bool is_known_to_honour_conditions() const = 0;

  virtual Result<Upload> StartUpload(const std::string& key) = 0;
  virtual Status UploadPart(Upload& upload, std::string_view content) = 0;
  // Returns false if the object exists. After kConflict, only a new upload of all parts can help.
  virtual Result<bool> FinishUpload(const Upload& upload) = 0;
  virtual Status AbortUpload(const Upload& upload) = 0;

  // At most 1,000.
  virtual Status Delete(const std::vector<std::string>& keys) = 0;

  ObjectCache& cache() { return cache_; }

 private:
  ObjectCache cache_;
};

// The objects below the key of `root` as files, for any store. What they hold comes from `pool`.
std::shared_ptr<Storage> MakeObjectStorage(StoredObject root, arrow::MemoryPool* pool);

}  // namespace weir::inline storage
