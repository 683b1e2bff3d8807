#pragma once

#include "storage/local_files.h"
#include "storage/storage.h"

// Locks and signs of life on a file system. Each is a file that Hudi understands, and an `flock` by
// which Weir tells at once that a holder of its own has died.
namespace weir {

// `storage` must be local, and reach its files through `files`.
Result<std::unique_ptr<StorageLock>> LockLocalTable(Storage& storage, const LocalFiles& files,
                                                    const Concurrency& options);

Result<std::unique_ptr<LifeSign>> ShowLifeInFile(const Storage& storage, const LocalFiles& files,
                                                 const std::string& path);
SignHolder HolderOfFile(const LocalFiles& files, const std::string& file);

}  // namespace weir
