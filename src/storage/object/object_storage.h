#pragma once

#include <arrow/type_fwd.h>

#include "storage/object/client.h"

namespace weir::inline storage {

// The objects below the key of `root` as files, for any store. What they hold comes from `pool`.
std::shared_ptr<Storage> MakeObjectStorage(StoredObject root, arrow::MemoryPool* pool);

}  // namespace weir::inline storage
