#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "storage/s3/options.h"
#include "storage/storage.h"

namespace weir::inline storage {

// The requests that Weir makes of one bucket, behind which the AWS SDK is hidden. A request has
// succeeded only if its whole answer says so, and is retried for a bounded time. Errors name the
// object and the remedy. Thread-safe.
class S3Client {
 public:
  struct Download {
    int64_t bytes = 0;  // That were read.
    int64_t object_size = 0;
    std::string etag;
  };

  struct Upload {
    std::string key;
    std::string id;
    std::string tag;
    std::vector<std::string> part_etags;
  };

  // What the options leave out comes from the environment and the AWS profile.
  static Result<std::shared_ptr<S3Client>> Make(std::string bucket, const S3Options& options);
  ~S3Client();
  S3Client(const S3Client&) = delete;
  S3Client& operator=(const S3Client&) = delete;

  std::string Describe(const std::string& key) const;

  // The request's folder is a whole prefix, without its last '/'. Some stores list in no order. A
  // request with `after` fails with kUnsupported once this one is known to be among them.
  Result<ListingPage> List(const ListRequest& request) const;

  // Fills `out` from `offset` on; without one, with as much of the object's end as it has room for.
  Result<Download> Get(const std::string& key, std::optional<int64_t> offset,
                       std::span<uint8_t> out) const;

  // Writes only if the object has `etag` or, if that is empty, does not exist. Returns the new
  // ETag, or nothing if the condition failed. A retry recognises its own earlier success.
  Result<std::optional<std::string>> PutIf(const std::string& key, std::string_view content,
                                           const std::string& etag) const;
  Status Put(const std::string& key, std::string_view content) const;

  // Some stores take conditions and ignore them. To find that out, this puts `content`, which the
  // object must have already, on conditions that do not hold, and fails if the store lets it.
  Status CheckConditions(const std::string& key, std::string_view content) const;
  bool is_known_to_honour_conditions() const;

  Result<Upload> StartUpload(const std::string& key) const;
  Status UploadPart(Upload& upload, std::string_view content) const;
  // Returns false if the object exists. After kConflict, only a new upload of all parts can help.
  Result<bool> FinishUpload(const Upload& upload) const;
  Status AbortUpload(const Upload& upload) const;

  // At most 1,000.
  Status Delete(const std::vector<std::string>& keys) const;

 private:
  struct State;
  explicit S3Client(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace weir::inline storage
