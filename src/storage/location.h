#pragma once

#include <arrow/type_fwd.h>

#include <map>

#include "storage/storage.h"

namespace weir::inline storage {

// Credentials and endpoints, under the keys that the store's client knows.
using StorageOptions = std::map<std::string, std::string>;

struct StorageSetup {
  arrow::MemoryPool* pool = nullptr;  // For what is read, and what waits to be uploaded.
  StorageOptions options;
  // On a disk: where a put is written before it appears whole under its name.
  std::string staging_folder;
  // On a disk: a put below this folder does not sync the folders that others may have made above
  // it.
  std::string transient_folder;
};

// A place on this machine, or in one of the object stores whose schemes location.cc lists.
class Location {
 public:
  // From a user's text, which may also be a `file:` URI. It refuses unknown schemes.
  static Result<Location> Parse(const std::string& text);
  // Anything but the URI of an object store is taken for a local path.
  explicit Location(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  bool is_local() const;
  // The one name of all that lead here: absolute, without links, aliases or a last slash.
  std::string Canonical() const;

  // The files below it. No request is made of a store.
  Result<std::shared_ptr<Storage>> Open(const StorageSetup& setup) const;
  // For the folders below it, which share their connections. No path or link leads out of it.
  Result<StorageTree> OpenConfined(const StorageSetup& setup) const;

 private:
  std::string path_;
};

}  // namespace weir::inline storage
