#pragma once

#include <arrow/type_fwd.h>

#include "base/units.h"
#include "storage/s3/client.h"

// Objects as files. What they hold comes from `pool`.
namespace weir::inline storage {

// The least that S3 takes as a part.
constexpr int64_t kUploadPartBytes = 5 * kMiB;

// One request, which also brings the object's end: a footer, or all of a small file.
Result<std::shared_ptr<arrow::io::RandomAccessFile>> OpenObject(std::shared_ptr<S3Client> client,
                                                                std::string key,
                                                                arrow::MemoryPool* pool);

// It holds one part. The object appears on Close; without that, the upload is aborted.
std::shared_ptr<arrow::io::OutputStream> CreateObject(std::shared_ptr<S3Client> client,
                                                      std::string key, arrow::MemoryPool* pool);

// Takes the lease in the object `key`, in the form of Hudi's storage-based lock, and renews it for
// as long as it is held.
Result<std::unique_ptr<StorageLock>> LockObject(const std::shared_ptr<S3Client>& client,
                                                const std::string& key,
                                                const std::shared_ptr<Clock>& clock,
                                                const Concurrency& options);

}  // namespace weir::inline storage
