// The walk, on a model of an object store with tiny pages.

#include "storage/tree_walk.h"

#include <thread>

#include "base/mutex.h"
#include "base/text.h"
#include "support.h"

namespace weir::test {
namespace {

class PagedStore : public ObservedStorage {
 public:
  PagedStore(std::set<std::string> keys, size_t page_size)
      : ObservedStorage(nullptr), keys_(std::move(keys)), page_size_(page_size) {}

  bool is_object_store() const override { return true; }

  Result<ListingPage> ListPage(const ListRequest& request) override {
    const std::string prefix = request.folder.empty() ? "" : request.folder + "/";
    {
      const MutexLock lock(mutex_);
      ++requests;
      most_in_flight = std::max(most_in_flight, ++in_flight_);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    ListingPage page;
    std::string after = request.token.empty() ? prefix + request.after : request.token;
    for (auto key = keys_.upper_bound(after); key != keys_.end() && key->starts_with(prefix);
         key = keys_.upper_bound(after)) {
      if (page.entries.size() == page_size_) {
        page.next_token = after;
        break;
      }
      const size_t slash = request.flat ? std::string::npos : key->find('/', prefix.size());
      const bool is_folder = slash != std::string::npos;
      page.entries.push_back({key->substr(0, slash).substr(prefix.size()), is_folder});
      after = is_folder ? key->substr(0, slash) + "/\xFF" : *key;
    }
    const MutexLock lock(mutex_);
    --in_flight_;
    if (request.folder == failing) return Status::IOError("the store failed");
    return page;
  }

  int requests = 0;
  int most_in_flight = 0;
  std::optional<std::string> failing;

 private:
  std::set<std::string> keys_;
  size_t page_size_;
  Mutex mutex_;
  int in_flight_ = 0;
};

// Goes everywhere but into the root's "a".
struct Collector : TreeGuide {
  explicit Collector(size_t depth) : flat_from(depth) {}

  Step Decide(const std::string& folder) const override {
    return {Split(folder, '/').size() >= flat_from ? Step::kListAll : Step::kList};
  }

  Status Visit(const std::string& folder, std::vector<FileEntry>& entries) override {
    if (folder.empty()) std::erase_if(entries, [](const FileEntry& e) { return e.name == "a"; });
    const MutexLock lock(mutex);
    EXPECT_TRUE(folders.insert(folder).second) << folder << " came twice";
    for (const FileEntry& entry : entries) {
      if (!entry.is_folder) files.insert(JoinPath(folder, entry.name));
    }
    return Status::OK();
  }

  size_t flat_from;
  Mutex mutex;
  std::set<std::string> folders;
  std::set<std::string> files;
};

TEST(TreeWalk, FindsEachFolderOnceHoweverItIsPagedAndShared) {
  std::mt19937_64 random = SeededRandom();
  // Names that sort on both sides of '/'.
  const std::vector<std::string> names = {"a", "a!", "a.b", "a0", "b", "b-", "c", "é", "z"};
  for (int round = 0; round < 60; ++round) {
    std::set<std::string> keys;
    for (uint64_t count = random() % 300; count > 0; --count) {
      std::string folder;
      for (uint64_t depth = random() % 4; depth > 0; --depth) {
        folder = JoinPath(folder, names[random() % names.size()]);
      }
      keys.insert(JoinPath(folder, names[random() % names.size()] + ".file"));
    }
    PagedStore store(keys, 1 + (random() % 20));
    Executor fetcher(static_cast<int>(1 + (random() % 12)));
    Collector found(random() % 3);
    Must(WalkTree(store, fetcher, found));
    std::erase_if(keys, [](const std::string& key) { return key.starts_with("a/"); });
    ASSERT_EQ(found.files, keys) << "round " << round;
  }
}

// It lists as S3 Express does, in no order, and knows no place to start after.
class ShuffledStore : public PagedStore {
 public:
  ShuffledStore(std::set<std::string> keys, size_t page_size, uint64_t seed)
      : PagedStore(std::move(keys), SIZE_MAX), shuffled_page_size_(page_size), seed_(seed) {}

  Result<ListingPage> ListPage(const ListRequest& request) override {
    ListingPage all = Must(PagedStore::ListPage({.folder = request.folder, .flat = request.flat}));
    std::ranges::shuffle(all.entries, std::mt19937_64(seed_));
    const size_t begin = ParseNumber<size_t>(request.token).value_or(0);
    const size_t end = std::min(begin + shuffled_page_size_, all.entries.size());
    return ListingPage{{all.entries.begin() + begin, all.entries.begin() + end},
                       end < all.entries.size() ? Concat(end) : ""};
  }

 private:
  size_t shuffled_page_size_;
  uint64_t seed_;
};

TEST(TreeWalk, FindsEachFolderOnceInListingsThatHaveNoOrder) {
  std::mt19937_64 random = SeededRandom();
  for (int round = 0; round < 30; ++round) {
    std::set<std::string> keys;
    for (uint64_t count = random() % 100; count > 0; --count) {
      keys.insert(Concat("0abc"[random() % 4], "/", random() % 4, "/", random() % 9, ".file"));
    }
    const size_t page_size = 4 + (random() % 40);
    ShuffledStore store(keys, page_size, random());
    Executor fetcher(static_cast<int>(1 + (random() % 4)));
    Collector found(random() % 3);
    Must(WalkTree(store, fetcher, found));
    std::erase_if(keys, [](const std::string& key) { return key.starts_with("a/"); });
    ASSERT_EQ(found.files, keys) << "round " << round;
  }
}

std::set<std::string> TreeOfDepthFour() {
  std::set<std::string> keys;
  for (int n = 0; n < 625; ++n)
    keys.insert(Concat(n / 125, "/", n / 25 % 5, "/", n / 5 % 5, "/", n % 5, "/f"));
  return keys;
}

TEST(TreeWalk, HasOneCapAtAnyDepth) {
  for (const int cap : {1, 3, 10}) {
    PagedStore store(TreeOfDepthFour(), 1000);
    Executor fetcher(cap);
    Collector found(/*depth=*/5);
    Must(WalkTree(store, fetcher, found));
    EXPECT_EQ(found.files.size(), 625);
    EXPECT_EQ(store.requests, 1 + 5 + 25 + 125 + 625);
    EXPECT_LE(store.most_in_flight, cap);
    EXPECT_GE(store.most_in_flight, std::min(cap, 2));
  }
}

TEST(TreeWalk, AFlatListingTakesAboutItsPages) {
  PagedStore store(TreeOfDepthFour(), 25);
  Executor fetcher(10);
  Collector found(/*depth=*/0);
  Must(WalkTree(store, fetcher, found));
  EXPECT_EQ(found.files.size(), 625);
  EXPECT_LT(store.requests, 2 * 25);
}

TEST(TreeWalk, AFailureEndsIt) {
  PagedStore store(TreeOfDepthFour(), 1000);
  store.failing = "4/4";
  Executor fetcher(4);
  Collector found(/*depth=*/5);
  EXPECT_TRUE(Fails(WalkTree(store, fetcher, found), ErrorKind::kSystem, {"the store failed"}));
}

}  // namespace
}  // namespace weir::test
