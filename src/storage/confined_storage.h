#pragma once

#include "storage/storage.h"

namespace weir {

// Refuses a path that has a `..` in it or, on a file system, that a symbolic link leads out of
// `root`, which is canonical and holds the storage's folder. Links are looked at before each call,
// so this does not stop someone who can change them on the same machine at the right moment.
std::shared_ptr<Storage> Confine(std::shared_ptr<Storage> storage, std::string root);

}  // namespace weir
