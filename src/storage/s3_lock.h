#pragma once

#include "storage/s3_client.h"

namespace weir {

// Takes the lease in the object `key`, in the form of Hudi's storage-based lock. It waits for half
// a minute at most, and then fails with kConflict.
Result<std::unique_ptr<StorageLock>> LockObject(std::shared_ptr<S3Client> client, std::string key,
                                                std::shared_ptr<Clock> clock);

}  // namespace weir
