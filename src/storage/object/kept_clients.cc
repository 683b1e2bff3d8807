#include "storage/object/kept_clients.h"

#include <chrono>
#include <deque>

#include "base/forks.h"

namespace weir::inline storage {
namespace {

struct KeptClients {
  struct Entry {
    std::string identity;
    std::chrono::steady_clock::time_point made;
    std::shared_ptr<ObjectClient> client;
  };

  Mutex mutex;
  std::deque<Entry> entries GUARDED_BY(mutex);  // The oldest first.
};

}  // namespace

Result<std::shared_ptr<ObjectClient>> KeptClient(
    const std::string& identity,
    const std::function<Result<std::shared_ptr<ObjectClient>>()>& connect) {
  constexpr size_t kMostClients = 4;
  constexpr std::chrono::minutes kLife(5);
  auto& kept = OnePerProcess<KeptClients>();
  const auto now = std::chrono::steady_clock::now();
  {
    const MutexLock lock(kept.mutex);
    while (!kept.entries.empty() && kept.entries.front().made + kLife < now)
      kept.entries.pop_front();
    const auto found = std::ranges::find(kept.entries, identity, &KeptClients::Entry::identity);
    if (found != kept.entries.end()) return found->client;
  }
  ARROW_ASSIGN_OR_RAISE(auto client, connect());
  const MutexLock lock(kept.mutex);
  if (kept.entries.size() == kMostClients) kept.entries.pop_front();
  kept.entries.push_back({identity, now, client});
  return client;
}

}  // namespace weir::inline storage
