#pragma once

#include "base/executor.h"
#include "storage/storage.h"

namespace weir::inline storage {

// What some code is about to ask for, one thing after another.
struct ExpectedRequests {
  std::vector<std::string> files;
  // Of these, it is an answer too that they are missing. Any other is then asked for again, since
  // it may have been made together with one that was found.
  std::vector<std::string> optional_files;
  std::vector<std::string> folders;
};

// On an object store: makes those requests side by side, and returns a storage that gives their
// answers. A listing is given once, and a file each time, so use it only for a moment. On a disk,
// it returns `real`.
std::shared_ptr<Storage> AskEarly(std::shared_ptr<Storage> real, const ExpectedRequests& expected,
                                  Executor& fetcher);

}  // namespace weir::inline storage
