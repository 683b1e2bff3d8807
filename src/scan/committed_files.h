#pragma once

#include "scan/snapshot.h"
#include "state/inventory.h"

// What a snapshot's commits say of its files, without a listing.
namespace weir::scan {

// It is loaded once, and lives as long as the snapshot or a copy of it.
Result<state::Inventory*> InventoryOf(
    const Context& context, const Snapshot& snapshot,
    state::Inventory::Origin source = state::Inventory::Origin::kQuick);

// Whether the inventory has been loaded, and has every file of the snapshot.
bool KnowsAllFiles(const Snapshot& snapshot);

// The partitions that the commits have written, if they are few and have been read already.
std::set<std::string> LikelyPartitions(const Snapshot& snapshot);

struct LogAges {
  size_t groups = 0;  // With logs or without.
  // The instant of the oldest log of each group that has any.
  std::vector<std::pair<std::string, hudi::FileGroupId>> oldest;
};

Result<LogAges> AgesOfLogs(const Context& context, const Snapshot& snapshot);

// Brings the stored inventory up to date. It ignores a failure, which costs only time.
void StoreInventory(const hudi::HeldLock& lock, const Context& context, const Snapshot& snapshot);
// Stores it now and then, after a commit of `files` files on top of the snapshot has given `now`.
void StoreInventoryIfDue(const hudi::HeldLock& lock, const Context& context,
                         const Snapshot& snapshot, const hudi::Timeline& now, size_t files);

}  // namespace weir::scan
