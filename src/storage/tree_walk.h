#pragma once

#include <string>
#include <vector>

#include "base/executor.h"
#include "storage/storage.h"

namespace weir::inline storage {

// Tells a walk where to go, and takes what it finds. It is called from several threads.
class TreeGuide {
 public:
  struct Step {
    enum Kind : uint8_t {
      kList,     // List it, and ask again about each subfolder.
      kListAll,  // Nothing below it will be skipped, so it may be listed flat.
      kJump,     // Do not list it: only `subfolders`, which need not exist, can matter.
    };
    Kind kind = kJump;
    std::vector<std::string> subfolders;
  };

  virtual ~TreeGuide() = default;

  virtual Step Decide(const std::string& folder) const = 0;

  // Gets each folder that has files once, with all of them. It may erase subfolders from `entries`
  // to keep the walk out of them, but a flat listing has none there, and goes into all.
  virtual Status Visit(const std::string& folder, std::vector<FileEntry>& entries) = 0;
};

// Walks down from the root with as many requests in flight as `fetcher` has threads, whatever the
// depth. It goes depth first, so only the siblings along those paths wait for their turn.
Status WalkTree(Storage& storage, Executor& fetcher, TreeGuide& guide);

}  // namespace weir::inline storage
