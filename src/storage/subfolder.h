#pragma once

#include "storage/storage.h"

namespace weir {

// The files below `folder`, for a table that lies within another. The lock is the outer one's.
std::shared_ptr<Storage> Subfolder(std::shared_ptr<Storage> outer, std::string folder);

}  // namespace weir
