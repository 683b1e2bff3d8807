#include "storage/object/object_reader.h"

#include <algorithm>

#include "base/units.h"
#include "storage/positional_file.h"

namespace weir::inline storage {
namespace {

class ObjectReader : public PositionalFile {
 public:
  // The first of the known parts is the object's end.
  ObjectReader(StoredObject object, KnownObject known, const OpenHints& hints,
               arrow::MemoryPool* pool)
      : PositionalFile(known.size),
        client_(std::move(object.client)),
        key_(std::move(object.key)),
        etag_(known.etag),
        end_(known.parts.at(0)),
        window_bytes_(std::clamp(hints.end_bytes / 2, 8 * kKiB, 64 * kKiB)),
        is_kept_(hints.may_be_kept),
        pool_(pool),
        known_(std::move(known)) {}

  Status WillNeed(const std::vector<arrow::io::ReadRange>& ranges) override {
    for (const auto& [at, wanted] : ranges) {
      const int64_t size = std::min(wanted, file_size() - at);
      if (at < 0 || size <= 0 || Held(at, size) != nullptr) continue;
      ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, Fetch(at, size));
      const MutexLock lock(mutex_);
      known_.parts.push_back({at, std::move(bytes)});
      if (is_kept_) client_->cache().Keep(key_, known_);
    }
    return Status::OK();
  }

 private:
  // Null unless it has all of the range.
  BufferPtr Held(int64_t at, int64_t size) {
    const auto has = [&](const KnownObject::Part& part) {
      return part.bytes != nullptr && at >= part.offset &&
             at + size <= part.offset + part.bytes->size();
    };
    const MutexLock lock(mutex_);
    const auto found = std::ranges::find_if(known_.parts, has);
    const KnownObject::Part& part = found != known_.parts.end() ? *found : window_;
    return has(part) ? arrow::SliceBuffer(part.bytes, at - part.offset, size) : nullptr;
  }

  Result<BufferPtr> ReadRange(int64_t at, int64_t size) override {
    if (BufferPtr held = Held(at, size)) return held;
    // A small read takes more, since the next is likely to follow on.
    if (size >= window_bytes_ / 2) return Fetch(at, size);
    ARROW_ASSIGN_OR_RAISE(const BufferPtr fetched,
                          Fetch(at, std::min(window_bytes_, file_size() - at)));
    const MutexLock lock(mutex_);
    window_ = {at, fetched};
    return arrow::SliceBuffer(fetched, 0, size);
  }

  Result<BufferPtr> Fetch(int64_t at, int64_t size) const {
    WEIR_ASSERT(at < end_.offset);
    ARROW_ASSIGN_OR_RAISE(BufferPtr bytes, arrow::AllocateBuffer(size, pool_));
    const int64_t missing = std::min(size, end_.offset - at);
    const Result<ObjectClient::Download> got =
        client_->Get(key_, at, {bytes->mutable_data(), static_cast<size_t>(missing)});
    if (!got.ok() || got->etag != etag_) client_->cache().Forget(key_);
    if (Is(ErrorKind::kNotFound, got.status())) {
      return Corrupt(client_->Describe(key_), " was deleted while it was read");
    }
    ARROW_RETURN_NOT_OK(got);
    if (got->etag != etag_) {
      return MakeError(ErrorKind::kSystem,
                       client_->Describe(key_) + " was replaced while it was read; try again");
    }
    std::copy_n(end_.bytes->data(), size - missing, bytes->mutable_data() + missing);
    return bytes;
  }

  std::shared_ptr<ObjectClient> client_;
  std::string key_;
  std::string etag_;
  KnownObject::Part end_;
  int64_t window_bytes_;
  bool is_kept_;
  arrow::MemoryPool* pool_;

  Mutex mutex_;
  KnownObject known_ GUARDED_BY(mutex_);
  KnownObject::Part window_ GUARDED_BY(mutex_){};
};

}  // namespace

Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenObject(StoredObject object,
                                                                const OpenHints& hints,
                                                                arrow::MemoryPool* pool) {
  ObjectCache& cache = object.client->cache();
  std::optional<KnownObject> known = hints.may_be_kept ? cache.Find(object.key) : std::nullopt;
  if (!known) {
    ARROW_ASSIGN_OR_RAISE(auto end, arrow::AllocateResizableBuffer(hints.end_bytes, pool));
    const std::span room(end->mutable_data(), hints.end_bytes);
    ARROW_ASSIGN_OR_RAISE(const ObjectClient::Download got,
                          object.client->Get(object.key, std::nullopt, room));
    ARROW_RETURN_NOT_OK(end->Resize(got.bytes));
    known = {got.object_size, got.etag, {{got.object_size - got.bytes, std::move(end)}}};
    if (hints.may_be_kept) cache.Keep(object.key, *known);
  }
  return std::make_shared<ObjectReader>(std::move(object), std::move(*known), hints, pool);
}

}  // namespace weir::inline storage
