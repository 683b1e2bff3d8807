#pragma once

#include "storage/storage.h"

// Locks and signs of life on a file system. Each is a file that Hudi understands, and an `flock` by
// which Weir tells at once that a holder of its own has died.
namespace weir {

// `storage` must be local.
Result<std::unique_ptr<StorageLock>> LockLocalTable(Storage& storage, const Concurrency& options);

Result<std::unique_ptr<LifeSign>> ShowLifeInFile(const Storage& storage, const std::string& path);
SignHolder HolderOfFile(const std::string& file);

// The files of a table that locks and signs of life use, beside the signs themselves.
std::vector<std::string> LocalLockPaths();

}  // namespace weir
