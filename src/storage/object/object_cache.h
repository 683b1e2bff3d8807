#pragma once

#include <arrow/buffer.h>

#include <list>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/mutex.h"

namespace weir::inline storage {

// What is known of an object without a request.
struct KnownObject {
  struct Part {
    int64_t offset;
    std::shared_ptr<arrow::Buffer> bytes;
  };

  int64_t size = 0;
  std::string etag;
  std::vector<Part> parts;
};

// What a process keeps of one bucket between its calls: parts of small objects that never change,
// and notes. It forgets what was used least recently, beyond a 128th of the memory budget or 16
// MiB. Thread-safe.
class ObjectCache {
 public:
  std::optional<KnownObject> Find(const std::string& key);
  // It copies the parts, and so holds none of the caller's memory.
  void Keep(const std::string& key, KnownObject object);
  void Forget(const std::string& key);
  void ForgetAll();

  // A note is under the key of what it is about. One that is missing is empty.
  void Note(const std::string& key, std::string_view text);
  std::string NoteOn(const std::string& key);

 private:
  struct Entry {
    std::string key;
    KnownObject object;
    int64_t bytes;
  };

  void Erase(const std::string& key) REQUIRES(mutex_);

  Mutex mutex_;
  std::list<Entry> entries_ GUARDED_BY(mutex_);  // The most recent first.
  std::unordered_map<std::string, std::list<Entry>::iterator> by_key_ GUARDED_BY(mutex_);
  int64_t bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace weir::inline storage
