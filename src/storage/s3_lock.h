#pragma once

#include "storage/s3_client.h"

namespace weir {

// Takes the lease in the object `key`, in the form of Hudi's storage-based lock, and renews it for
// as long as it is held.
Result<std::unique_ptr<StorageLock>> LockObject(const std::shared_ptr<S3Client>& client,
                                                const std::string& key,
                                                const std::shared_ptr<Clock>& clock,
                                                const Concurrency& options);

}  // namespace weir
