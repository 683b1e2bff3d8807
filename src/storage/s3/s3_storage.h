#pragma once

#include <arrow/type_fwd.h>

#include "storage/s3/options.h"
#include "storage/storage.h"

namespace weir::inline storage {

// Whether it starts with s3://, or with one of Hadoop's names for that.
bool IsS3Uri(std::string_view uri);

// The objects under `uri`. It makes no request of the store. What is read or written is held in
// `pool`.
Result<std::shared_ptr<Storage>> MakeS3Storage(const std::string& uri, std::shared_ptr<Clock> clock,
                                               arrow::MemoryPool* pool,
                                               const StorageOptions& options = {});

// The same for any folder under `uri`. They all share their connections.
Result<StorageTree> MakeS3Tree(const std::string& uri, std::shared_ptr<Clock> clock,
                               arrow::MemoryPool* pool, const StorageOptions& options = {});

}  // namespace weir::inline storage
