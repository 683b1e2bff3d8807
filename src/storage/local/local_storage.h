#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

#include "storage/storage.h"

namespace weir::inline storage {

// Where small files are written before they appear whole under their names.
constexpr const char* kStagingFolder = ".hoodie/weir/staging";

// The files under `root` on a POSIX file system. What is read is allocated from `pool`.
std::shared_ptr<Storage> MakeLocalStorage(std::string root, arrow::MemoryPool* pool);

// The same for `folder` of the canonical path `top`. It follows no symbolic link out of `top`.
std::shared_ptr<Storage> MakeLocalStorageBeneath(const std::string& top, const std::string& folder,
                                                 arrow::MemoryPool* pool);

}  // namespace weir::inline storage
