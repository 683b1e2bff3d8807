#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <random>
#include <string>

#include "base/mutex.h"

namespace weir::test {

// Knows what of a folder's tree would survive a power cut. The tests are linked so that every fsync
// and fdatasync of Weir's comes here, and not to the disk. There may be one of these at a time.
class PowerCut {
 public:
  enum class Names : uint8_t {
    kSynced,   // Only those that their folder had when it was last synced.
    kCurrent,  // All, as they are now.
    kRandom,   // Each change since that sync has reached the disk or not.
  };

  // All that is in `root` counts as synced. `before_sync` is called before each sync from now on.
  PowerCut(std::filesystem::path root, std::function<void()> before_sync);
  ~PowerCut();
  PowerCut(const PowerCut&) = delete;
  PowerCut& operator=(const PowerCut&) = delete;

  // Makes `copy` what `root` would be. A file has the bytes that it had when it was last synced.
  void Survivors(const std::filesystem::path& copy, Names names, std::mt19937_64& random);

  static void OnSync(int descriptor);

 private:
  using Entries = std::map<std::string, ino_t>;
  struct Node {
    int descriptor;  // Open, so that no other file gets its number.
    bool is_folder;
    std::string content;
    Entries entries;
  };

  ino_t Know(const std::filesystem::path& path);
  Entries CurrentEntries(const Node& folder);
  void Sync(ino_t number, bool with_subtree);
  void Copy(ino_t number, const std::filesystem::path& copy, Names names, std::mt19937_64& random);

  std::filesystem::path root_;
  std::function<void()> before_sync_;
  std::map<ino_t, Node> nodes_;
  Mutex mutex_;
};

}  // namespace weir::test
