#include "base/mutex.h"
#include "base/units.h"
#include "storage/object/client.h"
#include "storage/object/object_reader.h"
#include "storage/positional_file.h"

namespace weir::inline storage {
namespace {

constexpr int64_t kUploadPartBytes = 5 * kMiB;  // The least that S3 takes as a part.
constexpr int64_t kSmallObjectBytes = 256 * kKiB;

// A writer is likely to read what it has just made: its commit, and its logs.
Result<bool> CreateObject(ObjectClient& client, const std::string& key, std::string_view content) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<std::string> etag, client.PutIf(key, content, ""));
  if (etag && !content.empty()) {
    const std::string_view end = content.substr(
        std::ssize(content) <= kSmallObjectBytes ? 0 : content.size() - (kSmallObjectBytes / 4));
    client.cache().Keep(
        key, {std::ssize(content),
              *etag,
              {{std::ssize(content) - std::ssize(end), std::make_shared<arrow::Buffer>(end)}}});
  }
  return etag.has_value();
}

// It holds one part. The object appears on Close; without that, the upload is aborted.
class ObjectWriter : public arrow::io::OutputStream {
 public:
  ObjectWriter(StoredObject object, arrow::MemoryPool* pool)
      : client_(std::move(object.client)), key_(std::move(object.key)), pool_(pool) {}

  ~ObjectWriter() override {
    if (upload_) std::ignore = Guarded([&] { return client_->AbortUpload(*upload_); });
  }

  Status Write(const void* data, int64_t size) override {
    ARROW_RETURN_NOT_OK(failure_);
    position_ += size;
    failure_ = Append({static_cast<const uint8_t*>(data), static_cast<size_t>(size)});
    return failure_;
  }

  Status Close() override {
    if (!std::exchange(closed_, true) && failure_.ok()) failure_ = Finish();
    part_ = nullptr;
    return failure_;
  }

  Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return closed_; }

 private:
  // An upload may have 10,000 parts, so they grow as it does.
  int64_t PartBytes() const {
    return kUploadPartBytes << (upload_ ? upload_->part_etags.size() / 1000 : 0);
  }

  Status Append(std::span<const uint8_t> bytes) {
    if (part_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(part_, arrow::AllocateResizableBuffer(0, pool_));
    }
    while (!bytes.empty()) {
      if (part_->size() == PartBytes()) ARROW_RETURN_NOT_OK(SendPart());
      const int64_t filled = part_->size();
      const int64_t taken = std::min(std::ssize(bytes), PartBytes() - filled);
      ARROW_RETURN_NOT_OK(
          part_->Reserve(filled + taken <= kSmallObjectBytes ? kSmallObjectBytes : PartBytes()));
      ARROW_RETURN_NOT_OK(part_->Resize(filled + taken, /*shrink_to_fit=*/false));
      std::copy_n(bytes.data(), taken, part_->mutable_data() + filled);
      bytes = bytes.subspan(taken);
    }
    return Status::OK();
  }

  Status SendPart() {
    if (!upload_) {
      ARROW_ASSIGN_OR_RAISE(upload_, client_->StartUpload(key_));
    }
    ARROW_RETURN_NOT_OK(client_->UploadPart(*upload_, std::string_view(*part_)));
    return part_->Resize(0, /*shrink_to_fit=*/false);
  }

  Status Finish() {
    bool created = false;
    if (upload_) ARROW_RETURN_NOT_OK(SendPart());
    if (upload_) {
      ARROW_ASSIGN_OR_RAISE(created, client_->FinishUpload(*upload_));
    } else {
      const std::string_view content = part_ != nullptr ? std::string_view(*part_) : "";
      ARROW_ASSIGN_OR_RAISE(created, CreateObject(*client_, key_, content));
    }
    if (!created) {
      return MakeError(ErrorKind::kSystem,
                       "cannot create " + client_->Describe(key_) + ": it exists");
    }
    upload_.reset();
    return Status::OK();
  }

  std::shared_ptr<ObjectClient> client_;
  std::string key_;
  arrow::MemoryPool* pool_;
  std::unique_ptr<arrow::ResizableBuffer> part_;
  std::optional<ObjectClient::Upload>
      upload_;  // Once there is more than a part, until it is finished.
  int64_t position_ = 0;
  bool closed_ = false;
  Status failure_;  // Sticks, so that a file with a hole is never finished.
};

class ObjectStorage : public Storage {
 public:
  ObjectStorage(StoredObject root, arrow::MemoryPool* pool)
      : client_(std::move(root.client)), root_(std::move(root.key)), pool_(pool) {}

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
    return OpenWith(path, {});
  }

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenWith(const std::string& path,
                                                                const OpenHints& hints) override {
    return OpenObject(InStore(path), hints, pool_);
  }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create(const std::string& path) override {
    return std::make_shared<ObjectWriter>(InStore(path), pool_);
  }

  Result<bool> PutIfAbsent(const std::string& path, std::string_view content) override {
    return CreateObject(*client_, KeyOf(path), content);
  }

  Status Put(const std::string& path, std::string_view content) override {
    client_->cache().Forget(KeyOf(path));
    return client_->Put(KeyOf(path), content);
  }

  Status Delete(const std::vector<std::string>& paths) override {
    constexpr size_t kKeysPerRequest = 1000;
    std::vector<std::string> keys;
    for (const std::string& path : paths) {
      client_->cache().Forget(keys.emplace_back(KeyOf(path)));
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

  StoredObject InStore(const std::string& path) const override { return {client_, KeyOf(path)}; }

 private:
  std::string KeyOf(const std::string& path) const { return JoinPath(root_, path); }

  std::shared_ptr<ObjectClient> client_;
  std::string root_;
  arrow::MemoryPool* pool_;
};

}  // namespace

std::shared_ptr<Storage> MakeObjectStorage(StoredObject root, arrow::MemoryPool* pool) {
  return std::make_shared<ObjectStorage>(std::move(root), pool);
}

}  // namespace weir::inline storage
