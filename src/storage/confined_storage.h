#pragma once

#include "storage/storage.h"

namespace weir {

// Refuses a path that has a `..` in it, as one from a table's own files may. `root` is for the
// message. Links are a matter for MakeLocalStorageBeneath.
std::shared_ptr<Storage> Confine(std::shared_ptr<Storage> storage, std::string root);

}  // namespace weir
