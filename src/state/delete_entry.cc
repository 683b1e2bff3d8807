#include "state/delete_entry.h"

#include <span>

#include "base/text.h"
#include "base/varint.h"
#include "hudi/keys/partition_path.h"

namespace weir::state {
namespace {

// A pattern is stored as the hash of the folders that it names, and then one of these a folder.
constexpr char kNamedFolder = '=';
constexpr char kAnyFolder = '*';

std::string HashOfFolders(std::string_view salt, std::string_view folders) {
  return {HashWithSalt(salt, folders).data(), kDeleteScopeBytes};
}

// An unescaped value may span folders, so each kAnyFolder is tried on one or more.
bool FitsShape(std::string_view shape, std::span<const std::string> folders,
               const std::string& named, const std::function<bool(const std::string&)>& is_named) {
  if (shape.empty() || folders.empty()) return shape.empty() && folders.empty() && is_named(named);
  if (shape[0] == kNamedFolder)
    return FitsShape(shape.substr(1), folders.subspan(1), named + folders[0] + '/', is_named);
  for (size_t taken = 1; taken <= folders.size(); ++taken) {
    if (FitsShape(shape.substr(1), folders.subspan(taken), named, is_named)) return true;
  }
  return false;
}

}  // namespace

DeleteScope::DeleteScope(std::string_view salt, std::string_view partition) {
  if (!hudi::IsPartitionPattern(partition)) {
    hash_ = HashOfFolders(salt, partition);
    return;
  }
  std::string named;
  std::string shape;
  for (const std::string& folder : Split(partition, '/')) {
    shape += hudi::IsPartitionPattern(folder) ? kAnyFolder : kNamedFolder;
    if (shape.back() == kNamedFolder) named += folder + '/';
  }
  pattern_ = HashOfFolders(salt, named) + shape;
}

std::string DeleteScope::IndexKey(const SaltedHash& key) const {
  return hash_ + std::string(key.data(), key.size());
}

std::string DeleteScope::Entry(const SaltedHash& key, int64_t generation, int64_t until,
                               std::string_view ordering) const {
  std::string entry;
  entry.reserve(kDeleteIndexBytes + 16 + pattern_.size() + ordering.size());
  entry.append(hash_).append(key.data(), key.size());
  AppendVarint(generation, entry);
  AppendVarint(until, entry);
  AppendVarint(pattern_.size(), entry);
  entry.append(pattern_).append(ordering);
  return entry;
}

DeleteEntry::DeleteEntry(std::string_view bytes) {
  ByteCursor cursor(bytes, "a remembered delete");
  generation = cursor.Long();
  until = cursor.Long();
  pattern = cursor.Take(cursor.Long());
  ordering = cursor.rest();
}

bool DeleteEntry::Covers(std::string_view salt, std::string_view partition) const {
  return pattern.empty() || FitsShape(pattern.substr(kDeleteScopeBytes), Split(partition, '/'), "",
                                      [&](const std::string& named) {
                                        return pattern.starts_with(HashOfFolders(salt, named));
                                      });
}

}  // namespace weir::state
