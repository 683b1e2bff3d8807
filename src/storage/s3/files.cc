#include "storage/s3/files.h"

#include <mutex>

#include "storage/positional_file.h"

namespace weir::inline storage {
namespace {

constexpr int64_t kTailBytes = 256 * kKiB;
// A smaller read takes this much, since the next is likely to follow on.
constexpr int64_t kWindowBytes = 64 * kKiB;

class ObjectReader : public PositionalFile {
 public:
  ObjectReader(std::shared_ptr<S3Client> client, std::string key, const S3Client::Download& opened,
               BufferPtr tail, arrow::MemoryPool* pool)
      : PositionalFile(opened.object_size),
        client_(std::move(client)),
        key_(std::move(key)),
        etag_(opened.etag),
        tail_(std::move(tail)),
        tail_at_(opened.object_size - tail_->size()),
        pool_(pool) {}

 private:
  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override {
    if (at >= tail_at_) return arrow::SliceBuffer(tail_, at - tail_at_, size);
    if (size >= kWindowBytes) return Fetch(at, size);
    std::unique_lock lock(mutex_);
    if (window_ == nullptr || at < window_at_ || at + size > window_at_ + window_->size()) {
      lock.unlock();
      ARROW_ASSIGN_OR_RAISE(BufferPtr fetched, Fetch(at, std::min(kWindowBytes, file_size() - at)));
      lock.lock();
      window_ = std::move(fetched);
      window_at_ = at;
    }
    return arrow::SliceBuffer(window_, at - window_at_, size);
  }

  // The range starts before the tail.
  Result<BufferPtr> Fetch(int64_t at, int64_t size) const {
    ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, arrow::AllocateBuffer(size, pool_));
    const int64_t missing = std::min(size, tail_at_ - at);
    const Result<S3Client::Download> got =
        client_->Get(key_, at, {bytes->mutable_data(), static_cast<size_t>(missing)});
    if (Is(ErrorKind::kNotFound, got.status())) {
      return Corrupt(client_->Describe(key_), " was deleted while it was read");
    }
    ARROW_RETURN_NOT_OK(got);
    if (got->etag != etag_) {
      return MakeError(ErrorKind::kSystem,
                       client_->Describe(key_) + " was replaced while it was read; try again");
    }
    std::copy_n(tail_->data(), size - missing, bytes->mutable_data() + missing);
    return bytes;
  }

  std::shared_ptr<S3Client> client_;
  std::string key_;
  std::string etag_;
  BufferPtr tail_;
  int64_t tail_at_;
  arrow::MemoryPool* pool_;
  std::mutex mutex_;
  BufferPtr window_;
  int64_t window_at_ = 0;
};

class ObjectWriter : public arrow::io::OutputStream {
 public:
  ObjectWriter(std::shared_ptr<S3Client> client, std::string key, arrow::MemoryPool* pool)
      : client_(std::move(client)), key_(std::move(key)), pool_(pool) {}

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
      ARROW_RETURN_NOT_OK(part_->Reserve(filled + taken <= kTailBytes ? kTailBytes : PartBytes()));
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
      ARROW_ASSIGN_OR_RAISE(const auto etag, client_->PutIf(key_, content, ""));
      created = etag.has_value();
    }
    if (!created) {
      return MakeError(ErrorKind::kSystem,
                       "cannot create " + client_->Describe(key_) + ": it exists");
    }
    upload_.reset();
    return Status::OK();
  }

  std::shared_ptr<S3Client> client_;
  std::string key_;
  arrow::MemoryPool* pool_;
  std::unique_ptr<arrow::ResizableBuffer> part_;
  std::optional<S3Client::Upload> upload_;  // Once there is more than a part, until it is finished.
  int64_t position_ = 0;
  bool closed_ = false;
  Status failure_;  // Sticks, so that a file with a hole is never finished.
};

}  // namespace

Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenObject(std::shared_ptr<S3Client> client,
                                                                std::string key,
                                                                arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(auto tail, arrow::AllocateResizableBuffer(kTailBytes, pool));
  ARROW_ASSIGN_OR_RAISE(const S3Client::Download got,
                        client->Get(key, std::nullopt, {tail->mutable_data(), kTailBytes}));
  ARROW_RETURN_NOT_OK(tail->Resize(got.bytes));
  return std::make_shared<ObjectReader>(std::move(client), std::move(key), got, std::move(tail),
                                        pool);
}

std::shared_ptr<arrow::io::OutputStream> CreateObject(std::shared_ptr<S3Client> client,
                                                      std::string key, arrow::MemoryPool* pool) {
  return std::make_shared<ObjectWriter>(std::move(client), std::move(key), pool);
}

}  // namespace weir::inline storage
