#include "storage/object/object_cache.h"

#include "base/units.h"
#include "memory/budget.h"

namespace weir::inline storage {
namespace {

// No object's key has a null in it.
std::string KeyOfNote(const std::string& key) { return key + '\0'; }

}  // namespace

std::optional<KnownObject> ObjectCache::Find(const std::string& key) {
  const MutexLock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->object;
}

void ObjectCache::Keep(const std::string& key, KnownObject object) {
  constexpr int64_t kEntryBytes = 512;
  const int64_t most = std::min(MemoryBudget::OfProcess().limit_bytes() / 128, 16 * kMiB);
  int64_t bytes = kEntryBytes + (2 * std::ssize(key));
  for (const KnownObject::Part& part : object.parts) bytes += part.bytes->size();
  if (bytes > most / 4) return;
  for (KnownObject::Part& part : object.parts)
    part.bytes = arrow::Buffer::FromString(part.bytes->ToString());
  const MutexLock lock(mutex_);
  Erase(key);
  entries_.push_front({key, std::move(object), bytes});
  by_key_[key] = entries_.begin();
  for (bytes_ += bytes; bytes_ > most;) Erase(std::string(entries_.back().key));
}

void ObjectCache::Forget(const std::string& key) {
  const MutexLock lock(mutex_);
  Erase(key);
}

void ObjectCache::ForgetAll() {
  const MutexLock lock(mutex_);
  by_key_.clear();
  entries_.clear();
  bytes_ = 0;
}

void ObjectCache::Note(const std::string& key, std::string_view text) {
  Keep(KeyOfNote(key), {.etag = std::string(text)});
}

std::string ObjectCache::NoteOn(const std::string& key) {
  return Find(KeyOfNote(key)).value_or(KnownObject()).etag;
}

void ObjectCache::Erase(const std::string& key) {
  if (const auto found = by_key_.extract(key)) {
    bytes_ -= found.mapped()->bytes;
    entries_.erase(found.mapped());
  }
}

}  // namespace weir::inline storage
