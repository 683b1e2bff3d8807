#pragma once

#include "storage/storage.h"

namespace weir::inline storage {

// Refuses a path that has a `..` in it, as one from a table's own files may. `root` is for the
// message. Links are a matter for Location::OpenConfined.
std::shared_ptr<Storage> Confine(std::shared_ptr<Storage> storage, std::string root);

// The files below `folder`, for a table that lies within another.
std::shared_ptr<Storage> Subfolder(std::shared_ptr<Storage> outer, std::string folder);

}  // namespace weir::inline storage
