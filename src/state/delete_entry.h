#pragma once

#include <string>
#include <string_view>

#include "base/hash.h"

// The keys of the stored runs in which a table remembers its deletes. They hold no key or partition
// value, only salted hashes. docs/reference/format.md describes them.
namespace weir::state {

// An entry starts with its index key: the hash of a partition, and that of a record key.
constexpr size_t kDeleteScopeBytes = 8;
constexpr size_t kDeleteIndexBytes = kDeleteScopeBytes + sizeof(SaltedHash);

// In the place of a key's hash, it makes the entry a mark: an overwrite of the partition has
// forgotten the deletes of the mark's generation, and all earlier ones.
constexpr SaltedHash kOverwriteMark{};

// Where the deletes of one partition are. Those of all patterns are in one place.
class DeleteScope {
 public:
  DeleteScope(std::string_view salt, std::string_view partition);
  static DeleteScope OfPatterns() { return {}; }

  std::string IndexKey(const SaltedHash& key) const;
  // `until` is in seconds since 1970, and `ordering` the encoded values of the delete.
  std::string Entry(const SaltedHash& key, int64_t generation, int64_t until,
                    std::string_view ordering) const;

 private:
  DeleteScope() = default;

  std::string hash_ = std::string(kDeleteScopeBytes, '\0');
  std::string pattern_;
};

// What follows the index key. It refers to those bytes, and throws if they are damaged.
struct DeleteEntry {
  explicit DeleteEntry(std::string_view bytes);

  // Whether the delete, if it lacked partition columns, was meant for this partition too.
  bool Covers(std::string_view salt, std::string_view partition) const;

  int64_t generation;
  int64_t until;
  std::string_view pattern;  // Empty if it had all partition columns.
  std::string_view ordering;
};

}  // namespace weir::state
