#include "scan/table_listing.h"

#include "base/text.h"
#include "scan/partition_filter.h"

namespace weir {
namespace {

bool IsPartition(const std::vector<FileEntry>& entries) {
  return std::ranges::any_of(entries, [](const FileEntry& entry) {
    return entry.name.starts_with(kPartitionMetadataFile);
  });
}

bool IsBookkeeping(std::string_view folder) {
  return folder == ".hoodie" || folder == "_delta_log";
}

class SliceFinder : public TreeGuide {
 public:
  SliceFinder(const Context& context, const Snapshot& snapshot, const expr::Predicate& filter)
      : context_(context), snapshot_(snapshot), filter_(snapshot, filter) {}

  Step Decide(const std::string& folder) const override { return filter_.Decide(folder); }

  Status Visit(const std::string& folder, std::vector<FileEntry>& entries) override {
    const bool is_partition = IsPartition(entries);
    if (folder.empty()) ARROW_RETURN_NOT_OK(PruneRoot(entries, is_partition));
    std::erase_if(entries, [](const FileEntry& entry) { return entry.name == ".hoodie"; });
    // A flat listing also goes into the `.hoodie` of a table that lies within this one.
    if (!is_partition || std::ranges::count(Split(folder, '/'), ".hoodie") > 0 ||
        !filter_.Admits(folder)) {
      return Status::OK();
    }
    ARROW_ASSIGN_OR_RAISE(const GroupFiles groups,
                          GroupEntries(*context_.storage, folder, entries));
    ARROW_ASSIGN_OR_RAISE(std::vector<FileSlice> found, SlicesOf(context_, snapshot_, groups));
    const std::scoped_lock lock(mutex_);
    std::ranges::move(found, std::back_inserter(slices_));
    return Status::OK();
  }

  Result<std::vector<FileSlice>> Finish() {
    std::ranges::sort(slices_, {}, &FileSlice::group);
    if (snapshot_.cleaned == nullptr) return std::move(slices_);
    // A listing cannot show that a whole group or partition has been cleaned away.
    for (const auto& [group, files] : *snapshot_.cleaned) {
      if (!std::ranges::binary_search(slices_, group, {}, &FileSlice::group) &&
          filter_.Admits(group.partition)) {
        ARROW_RETURN_NOT_OK(SliceOf(context_, snapshot_, group, {}));
      }
    }
    return std::move(slices_);
  }

 private:
  Status PruneRoot(std::vector<FileEntry>& entries, bool is_partition) const {
    bool skips_metadata = false;
    if (!is_partition && std::ranges::count(entries, "metadata", &FileEntry::name) > 0) {
      ARROW_ASSIGN_OR_RAISE(skips_metadata, IsForeignMetadata());
    }
    std::erase_if(entries, [&](const FileEntry& entry) {
      return entry.is_folder && (is_partition || IsBookkeeping(entry.name) ||
                                 (skips_metadata && entry.name == "metadata"));
    });
    return Status::OK();
  }

  // Iceberg keeps files there and no folders, and a partition has its marker. Where a partition may
  // have that name, one page of the listing tells which it is.
  Result<bool> IsForeignMetadata() const {
    const TableConfig& config = snapshot_.config;
    if (config.hive_style_partitions && !config.partition.empty()) return true;
    const Step step = filter_.Decide("metadata");
    if (step.kind == Step::kJump) return false;  // It will not be listed.
    ARROW_ASSIGN_OR_RAISE(const ListingPage page, context_.storage->ListPage({"metadata"}));
    return !IsPartition(page.entries) &&
           std::ranges::none_of(page.entries, &FileEntry::is_folder) &&
           std::ranges::any_of(page.entries, [](const FileEntry& file) {
             return file.name.ends_with(".metadata.json") || file.name.ends_with(".avro");
           });
  }

  const Context& context_;
  const Snapshot& snapshot_;
  PartitionFilter filter_;
  std::mutex mutex_;
  std::vector<FileSlice> slices_;
};

}  // namespace

Result<std::vector<FileSlice>> ListTable(const Context& context, const Snapshot& snapshot,
                                         const expr::Predicate& filter) {
  SliceFinder finder(context, snapshot, filter);
  ARROW_RETURN_NOT_OK(WalkTree(*context.storage, *context.fetcher, finder));
  return finder.Finish();
}

Result<GroupFiles> ListChosenGroups(const Context& context, const std::set<FileGroupId>& groups) {
  GroupFiles chosen;
  std::vector<std::string> partitions;
  for (const FileGroupId& group : groups) {
    chosen[group];
    if (partitions.empty() || partitions.back() != group.partition)
      partitions.push_back(group.partition);
  }
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(partitions.size(), [&](size_t i) {
    ARROW_ASSIGN_OR_RAISE(GroupFiles listed, ListGroups(context, partitions[i]));
    for (auto& [group, files] : listed) {
      if (groups.contains(group)) chosen.at(group) = std::move(files);
    }
    return Status::OK();
  }));
  return chosen;
}

}  // namespace weir
