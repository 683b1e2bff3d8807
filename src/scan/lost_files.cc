#include "scan/lost_files.h"

#include <algorithm>

#include "base/mutex.h"
#include "scan/committed_files.h"

namespace weir::scan {
namespace {

// What is wrong with the file. Empty if the slice, which may be null, has it or has no need of it.
std::string FaultOfFile(const state::CommittedFile& file, const FileSlice* slice,
                        int table_version) {
  constexpr const char* kMissing = "was committed, but is missing";
  // With no older file to take its place, an empty one changes nothing.
  if (slice == nullptr) return file.is_empty ? "" : kMissing;
  const std::string base_instant = slice->base ? slice->base->name.instant : "";
  if (file.IsSupersededBy(base_instant, table_version)) return "";
  // A task that Spark has run twice may have left two files, of which either will do.
  if (!file.name.is_log()) return base_instant == file.name.instant ? "" : kMissing;
  const auto log = std::ranges::find_if(slice->logs, [&](const DataFile& listed) {
    return std::tie(listed.name.instant, listed.name.log_version, listed.name.write_token) ==
           std::tie(file.name.instant, file.name.log_version, file.name.write_token);
  });
  if (log == slice->logs.end()) return kMissing;
  if (log->size >= file.bytes) return "";
  return Concat("is damaged: it has ", log->size, " bytes, but was committed with ", file.bytes);
}

Status CompareWithSlices(const Context& context, const Snapshot& snapshot,
                         const std::string& partition, const state::Inventory::Groups& groups,
                         std::span<const FileSlice> slices, const GroupFiles* chosen) {
  for (const auto& [file_id, files] : groups) {
    const hudi::FileGroupId group{partition, file_id};
    if (snapshot.IsReplaced(group) || (chosen != nullptr && !chosen->contains(group))) continue;
    const auto found = std::ranges::lower_bound(slices, group, {}, &FileSlice::group);
    const FileSlice* slice = found != slices.end() && found->group == group ? &*found : nullptr;
    for (const state::CommittedFile& file : files) {
      const std::string fault = FaultOfFile(file, slice, snapshot.config.version);
      if (fault.empty()) continue;
      return Corrupt(context.storage->Describe(JoinPath(partition, file.name.ToString())), " ",
                     fault, "; ", CallTo("check"),
                     " lists such files: restore them from a backup, or overwrite ",
                     "their partitions");
    }
  }
  return Status::OK();
}

// What is stored only raises the suspicion. The commits decide, if they can be read.
Status ConfirmLoss(const Context& context, const Snapshot& snapshot, const std::string& partition,
                   const state::Inventory::Groups& groups, std::span<const FileSlice> slices,
                   const GroupFiles* chosen = nullptr) {
  Status suspicion = CompareWithSlices(context, snapshot, partition, groups, slices, chosen);
  if (suspicion.ok() || snapshot.IsOutdated(context)) return suspicion;
  const Result<state::Inventory*> commits =
      InventoryOf(context, snapshot, state::Inventory::Origin::kCommits);
  if (!commits.ok()) return suspicion;
  ARROW_ASSIGN_OR_RAISE(const state::Inventory::Groups sure,
                        (*commits)->GroupsOf(context, partition));
  ARROW_RETURN_NOT_OK(CompareWithSlices(context, snapshot, partition, sure, slices, chosen));
  snapshot.inventories->is_stored_wrong = true;
  return Status::OK();
}

// Adds the partitions at or below the folder that the filter goes straight to. False if it lists.
bool NamePartitions(const PartitionFilter& filter, const std::string& folder, size_t levels_left,
                    std::vector<std::string>& partitions) {
  if (levels_left == 0) {
    partitions.push_back(folder);
    return true;
  }
  const TreeGuide::Step step = filter.Decide(folder);
  return step.kind == TreeGuide::Step::kJump &&
         std::ranges::all_of(step.subfolders, [&](const std::string& name) {
           return NamePartitions(filter, JoinPath(folder, name), levels_left - 1, partitions);
         });
}

}  // namespace

Status CheckNoneLostIn(const Context& context, const Snapshot& snapshot,
                       const std::string& partition, std::span<const FileSlice> slices) {
  ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context, snapshot));
  ARROW_ASSIGN_OR_RAISE(const state::Inventory::Groups groups,
                        inventory->GroupsOf(context, partition));
  return ConfirmLoss(context, snapshot, partition, groups, slices);
}

Status CheckNoneLost(const Context& context, const Snapshot& snapshot,
                     const PartitionFilter& filter, std::span<const FileSlice> slices) {
  std::vector<std::string> named;
  const size_t levels = snapshot.config.partition.size();
  if (levels > 0 && NamePartitions(filter, "", levels, named)) {
    return context.fetcher->ParallelFor(named.size(), [&](size_t i) {
      return filter.Admits(named[i]) ? CheckNoneLostIn(context, snapshot, named[i], slices)
                                     : Status::OK();
    });
  }
  ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context, snapshot));
  return inventory->ForEachPartition(
      context, [&](const std::string& partition) { return filter.Admits(partition); },
      [&](const std::string& partition, const state::Inventory::Groups& groups) {
        return ConfirmLoss(context, snapshot, partition, groups, slices);
      });
}

Status CheckNoneLostOf(const Context& context, const Snapshot& snapshot, const GroupFiles& groups) {
  if (groups.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileSlice> slices, SlicesOf(context, snapshot, groups));
  ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context, snapshot));
  std::set<std::string> partitions;
  for (const auto& [group, files] : groups) partitions.insert(group.partition);
  for (const std::string& partition : partitions) {
    ARROW_ASSIGN_OR_RAISE(const state::Inventory::Groups known,
                          inventory->GroupsOf(context, partition));
    ARROW_RETURN_NOT_OK(ConfirmLoss(context, snapshot, partition, known, slices, &groups));
  }
  return Status::OK();
}

Result<bool> HasCommittedFiles(const Context& context, const Snapshot& snapshot,
                               const std::string& folder) {
  for (const auto source : {state::Inventory::Origin::kQuick, state::Inventory::Origin::kCommits}) {
    ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context, snapshot, source));
    ARROW_ASSIGN_OR_RAISE(const state::Inventory::Groups groups,
                          inventory->GroupsOf(context, folder));
    if (!groups.empty()) return true;
  }
  return false;
}

Status AddLostGroups(const Context& context, const Snapshot& snapshot,
                     const std::optional<std::set<std::string>>& partitions,
                     std::vector<hudi::FileGroupId>& groups) {
  const std::set<hudi::FileGroupId> listed(groups.begin(), groups.end());
  Mutex mutex;
  const state::Inventory::Visitor add = [&](const std::string& partition,
                                            const state::Inventory::Groups& known) {
    for (const auto& [file_id, files] : known) {
      const hudi::FileGroupId group{partition, file_id};
      const MutexLock lock(mutex);
      if (!listed.contains(group) && !snapshot.IsReplaced(group)) groups.push_back(group);
    }
    return Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(state::Inventory * inventory, InventoryOf(context, snapshot));
  if (!partitions)
    return inventory->ForEachPartition(context, [](const std::string&) { return true; }, add);
  for (const std::string& partition : *partitions) {
    ARROW_ASSIGN_OR_RAISE(const state::Inventory::Groups known,
                          inventory->GroupsOf(context, partition));
    ARROW_RETURN_NOT_OK(add(partition, known));
  }
  return Status::OK();
}

Status CheckNoCommitLost(const Context& context, const Snapshot& snapshot) {
  std::map<std::string, const hudi::Instant*> inflight;
  for (const hudi::Instant& instant : snapshot.timeline.instants()) {
    // An undo makes a completed write pending again.
    if (!instant.completed() &&
        (instant.action == hudi::Action::kRollback || instant.action == hudi::Action::kRestore))
      return Status::OK();
    if (instant.writes_data() && instant.state == hudi::InstantState::kInflight)
      inflight.emplace(instant.time, &instant);
  }
  if (inflight.empty()) return Status::OK();
  const int version = snapshot.config.version;
  const std::vector<const hudi::Instant*> commits = snapshot.timeline.CommitsInPlace();
  for (size_t back = 0; back < commits.size(); back += hudi::kFollowedCommits / 2) {
    const hudi::Instant& later = *commits[commits.size() - 1 - back];
    if (later.completion_time < inflight.begin()->first) break;
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit,
                          hudi::ReadCommit(context, later, version));
    for (const std::string& time : commit.follows) {
      if (!inflight.contains(time)) continue;
      return Corrupt(
          context.storage->Describe(hudi::InstantPath(*inflight[time], version)), ": commit ", time,
          " had completed before commit ", later.time, ", but its completed file is missing; ",
          "restore that from a backup, or give up its changes by deleting its other files in ",
          "that folder");
    }
  }
  return Status::OK();
}

}  // namespace weir::scan
