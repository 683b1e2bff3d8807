#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "storage/storage.h"

namespace weir {

// The files under `root` on a POSIX file system. What is read is allocated from `pool`.
std::shared_ptr<Storage> MakeLocalStorage(std::string root, arrow::MemoryPool* pool);

}  // namespace weir
