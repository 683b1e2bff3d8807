#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "storage/storage.h"

namespace weir {

// Where small files are written before they appear whole under their names.
constexpr const char* kStagingFolder = ".hoodie/weir/staging";

// The files under `root` on a POSIX file system. What is read is allocated from `pool`.
std::shared_ptr<Storage> MakeLocalStorage(std::string root, arrow::MemoryPool* pool);

}  // namespace weir
