#include "storage/s3/s3_storage.h"

#include <algorithm>

#include "base/text.h"
#include "storage/s3/files.h"

namespace weir::inline storage {
namespace {

class RewrittenObject : public HeartbeatFile {
 public:
  RewrittenObject(std::shared_ptr<S3Client> client, std::string key)
      : client_(std::move(client)), key_(std::move(key)) {}

  Status Renew() override { return client_->Put(key_, "weir\n"); }

 private:
  std::shared_ptr<S3Client> client_;
  std::string key_;
};

class S3Storage : public Storage {
 public:
  S3Storage(std::shared_ptr<S3Client> client, std::string root, std::shared_ptr<Clock> clock,
            arrow::MemoryPool* pool)
      : client_(std::move(client)), root_(std::move(root)), clock_(std::move(clock)), pool_(pool) {}

  std::string Describe(const std::string& path) const override {
    return client_->Describe(KeyOf(path));
  }
  bool is_object_store() const override { return true; }
  int64_t upload_bytes() const override { return kUploadPartBytes; }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    ListRequest in_bucket = request;
    in_bucket.folder = KeyOf(request.folder);
    return client_->List(in_bucket);
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const std::string& path) override {
    return OpenObject(client_, KeyOf(path), pool_);
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    return CreateObject(client_, KeyOf(path), pool_);
  }

  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override {
    ARROW_ASSIGN_OR_RAISE(const auto etag, client_->PutIf(KeyOf(path), content, ""));
    return etag.has_value();
  }

  Status Put(const std::string& path, std::string_view content) override {
    return client_->Put(KeyOf(path), content);
  }

  Status Delete(const std::vector<std::string>& paths) override {
    constexpr size_t kKeysPerRequest = 1000;
    std::vector<std::string> keys;
    for (const std::string& path : paths) {
      keys.push_back(KeyOf(path));
      if (keys.size() == kKeysPerRequest)
        ARROW_RETURN_NOT_OK(client_->Delete(std::exchange(keys, {})));
    }
    return client_->Delete(keys);
  }

  Status DeleteTree(const std::string& folder) override {
    ListRequest request{.folder = KeyOf(folder), .flat = true};
    do {
      ARROW_ASSIGN_OR_RAISE(const ListingPage page, client_->List(request));
      std::vector<std::string> keys;
      keys.reserve(page.entries.size());
      for (const FileEntry& file : page.entries)
        keys.push_back(JoinPath(request.folder, file.name));
      ARROW_RETURN_NOT_OK(client_->Delete(keys));
      request.token = page.next_token;
    } while (!request.token.empty());
    return Status::OK();
  }

  Result<std::unique_ptr<StorageLock>> Lock(const Concurrency& options) override {
    return LockObject(client_, KeyOf(".hoodie/.locks/table_lock.json"), clock_, options);
  }

  Result<std::unique_ptr<HeartbeatFile>> StartHeartbeat(const std::string& path) override {
    auto sign = std::make_unique<RewrittenObject>(client_, KeyOf(path));
    ARROW_RETURN_NOT_OK(sign->Renew());
    return sign;
  }

 private:
  std::string KeyOf(const std::string& path) const { return JoinPath(root_, path); }

  std::shared_ptr<S3Client> client_;
  std::string root_;
  std::shared_ptr<Clock> clock_;
  arrow::MemoryPool* pool_;
};

}  // namespace

bool IsS3Uri(std::string_view uri) {
  return uri.starts_with("s3://") || uri.starts_with("s3a://") || uri.starts_with("s3n://");
}

Result<std::shared_ptr<Storage>> MakeS3Storage(const std::string& uri, std::shared_ptr<Clock> clock,
                                               arrow::MemoryPool* pool,
                                               const StorageOptions& options) {
  ARROW_ASSIGN_OR_RAISE(const StorageTree tree, MakeS3Tree(uri, std::move(clock), pool, options));
  return tree("");
}

Result<StorageTree> MakeS3Tree(const std::string& uri, std::shared_ptr<Clock> clock,
                               arrow::MemoryPool* pool, const StorageOptions& options) {
  std::vector<std::string> parts = Split(uri.substr(uri.find("://") + 3), '/');
  while (!parts.empty() && parts.back().empty()) parts.pop_back();
  const auto is_odd = [](const std::string& part) {
    return part.empty() || part == "." || part == "..";
  };
  if (parts.empty() || std::ranges::any_of(parts, is_odd) ||
      parts[0].find_first_of("@:?# ") != std::string::npos) {
    return InvalidInput("a table on S3 is named s3://BUCKET/FOLDER, with no empty, . or .. part; ",
                        "credentials and the endpoint go in the AWS_* variables");
  }
  ARROW_ASSIGN_OR_RAISE(const S3Options parsed, S3Options::Parse(options));
  ARROW_ASSIGN_OR_RAISE(auto client, S3Client::Make(parts[0], parsed));
  return StorageTree([client, root = Join({parts.begin() + 1, parts.end()}, "/"),
                      clock = std::move(clock), pool](const std::string& folder) {
    return std::make_shared<S3Storage>(client, JoinPath(root, folder), clock, pool);
  });
}

}  // namespace weir::inline storage
