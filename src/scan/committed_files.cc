#include "scan/committed_files.h"

#include <algorithm>

namespace weir::scan {
namespace {

// Null if nothing has needed it yet.
const state::Inventory* LoadedInventory(const Snapshot& snapshot) {
  Snapshot::Inventories& known = *snapshot.inventories;
  const MutexLock lock(known.mutex);
  return known.quick.get();
}

bool IsStoredFaulty(const Snapshot& snapshot) {
  const state::Inventory* quick = LoadedInventory(snapshot);
  return snapshot.inventories->is_stored_wrong || (quick != nullptr && quick->has_gap());
}

Status LoadAndStoreInventory(const hudi::HeldLock& lock, const Context& context,
                             const Snapshot& snapshot, const hudi::Timeline& now) {
  using Source = state::Inventory::Origin;
  if (!IsStoredFaulty(snapshot)) {
    ARROW_ASSIGN_OR_RAISE(const auto inventory,
                          state::Inventory::Load(context, snapshot.config, now, Source::kForStore));
    Status stored = inventory->Store(lock, context);
    if (!inventory->has_gap()) return stored;
  }
  ARROW_ASSIGN_OR_RAISE(const auto anew,
                        state::Inventory::Load(context, snapshot.config, now, Source::kCommits));
  return anew->Store(lock, context);
}

}  // namespace

Result<state::Inventory*> InventoryOf(const Context& context, const Snapshot& snapshot,
                                      state::Inventory::Origin source) {
  Snapshot::Inventories& known = *snapshot.inventories;
  const MutexLock lock(known.mutex);
  auto& inventory = source == state::Inventory::Origin::kQuick ? known.quick : known.of_commits;
  if (inventory == nullptr) {
    ARROW_ASSIGN_OR_RAISE(
        inventory, state::Inventory::Load(context, snapshot.config, snapshot.timeline, source));
  }
  return inventory.get();
}

std::set<std::string> LikelyPartitions(const Snapshot& snapshot) {
  constexpr size_t kMostPartitions = 32;
  const state::Inventory* quick = LoadedInventory(snapshot);
  return quick != nullptr ? quick->FewPartitions(kMostPartitions) : std::set<std::string>();
}

bool KnowsAllFiles(const Snapshot& snapshot) {
  const state::Inventory* quick = LoadedInventory(snapshot);
  // What is stored may be out of date after a rollback of Hudi's.
  return quick != nullptr && quick->is_complete() && !IsStoredFaulty(snapshot) &&
         snapshot.config.has_only_weir();
}

Result<LogAges> AgesOfLogs(const Context& context, const Snapshot& snapshot) {
  LogAges ages;
  Mutex mutex;
  ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context, snapshot));
  ARROW_RETURN_NOT_OK(inventory->ForEachPartition(
      context, [](const std::string&) { return true; },
      [&](const std::string& partition, const state::Inventory::Groups& groups) {
        const MutexLock lock(mutex);
        ages.groups += groups.size();
        for (const auto& [file_id, files] : groups) {
          const auto first =
              std::ranges::find_if(files, [](const auto& file) { return file.name.is_log(); });
          if (first != files.end()) ages.oldest.push_back({first->instant, {partition, file_id}});
        }
        return Status::OK();
      }));
  return ages;
}

void StoreInventory(const hudi::HeldLock& lock, const Context& context, const Snapshot& snapshot) {
  std::ignore =
      Guarded([&] { return LoadAndStoreInventory(lock, context, snapshot, snapshot.timeline); });
}

void StoreInventoryIfDue(const hudi::HeldLock& lock, const Context& context,
                         const Snapshot& snapshot, const hudi::Timeline& now, size_t files) {
  // Each reader reads the commits that are not stored, and storing takes a few requests too.
  constexpr int64_t kDueCommits = 6;
  constexpr int64_t kDueFiles = 500;
  const state::Inventory* quick = LoadedInventory(snapshot);
  const int64_t unstored_commits = 1 + (quick != nullptr ? quick->unstored_commits() : 0);
  const int64_t unstored_files =
      static_cast<int64_t>(files) + (quick != nullptr ? quick->unstored_files() : 0);
  if (unstored_commits >= kDueCommits || unstored_files >= kDueFiles || IsStoredFaulty(snapshot))
    std::ignore = Guarded([&] { return LoadAndStoreInventory(lock, context, snapshot, now); });
}

}  // namespace weir::scan
