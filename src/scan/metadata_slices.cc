#include "hudi/metadata/metadata_table.h"
#include "scan/partition_filter.h"
#include "scan/table_listing.h"

namespace weir::scan {
namespace {

Result<std::vector<FileSlice>> SlicesListedIn(const hudi::MetadataTable& table,
                                              const Context& context, const Snapshot& snapshot,
                                              const PartitionFilter& filter) {
  std::vector<FileSlice> slices;
  std::set<std::string> partitions;
  const auto take = [&](const std::string& key, const hudi::Listing& listing) {
    if (key == hudi::kAllPartitionsKey) {
      for (const auto& [name, size] : listing) {
        if (filter.Admits(hudi::PartitionOfKey(name)))
          partitions.insert(hudi::PartitionOfKey(name));
      }
      return Status::OK();
    }
    const std::string partition = hudi::PartitionOfKey(key);
    if (!filter.Admits(partition)) return Status::OK();
    std::vector<FileEntry> entries;
    for (const auto& [name, size] : listing) {
      if (!hudi::StaysInTable(JoinPath(partition, name)) || name.find('/') != std::string::npos)
        return Corrupt(table.context.storage->Describe(""), " lists a file outside its partition");
      entries.push_back({.name = name, .size = size});
    }
    ARROW_ASSIGN_OR_RAISE(const GroupFiles groups,
                          GroupEntries(*context.storage, partition, entries));
    ARROW_ASSIGN_OR_RAISE(std::vector<FileSlice> found, SlicesOf(context, snapshot, groups));
    std::ranges::move(found, std::back_inserter(slices));
    return Status::OK();
  };
  ARROW_RETURN_NOT_OK(hudi::ForEachListing(table, table.CurrentSlice(), take));
  std::erase_if(
      slices, [&](const FileSlice& slice) { return !partitions.contains(slice.group.partition); });
  std::ranges::sort(slices, {}, &FileSlice::group);
  return slices;
}

// One listing of the metadata table's files tells about how many the table has.
Result<bool> SavesRequests(const Context& context, bool lists_flat) {
  constexpr int64_t kEmptyFileBytes = 8 * kKiB;
  constexpr int64_t kBytesPerName = 25;
  constexpr int64_t kNamesPerPage = 1000;
  constexpr int64_t kNamesPerFolder = 20;
  constexpr int64_t kLeastRequests = 4;
  constexpr int64_t kBytesPerRequest = 2 * kMiB;
  ARROW_ASSIGN_OR_RAISE(const auto files, context.storage->List(JoinPath(hudi::kMetadataFolder,
                                                                         hudi::kFilesPartition)));
  const FileEntry* base = nullptr;
  for (const FileEntry& file : files) {
    if (file.name.ends_with(".hfile") && (base == nullptr || file.modified > base->modified))
      base = &file;
  }
  if (base == nullptr) return false;
  int64_t requests = kLeastRequests;
  int64_t names = 0;
  for (const FileEntry& file : files) {
    if (file.modified < base->modified) continue;
    requests += 1 + (file.size / kBytesPerRequest);
    // A log also has the schema as text.
    names +=
        std::max<int64_t>(file.size - (&file == base ? 1 : 2) * kEmptyFileBytes, 0) / kBytesPerName;
  }
  return requests < names / (lists_flat ? kNamesPerPage : kNamesPerFolder);
}

}  // namespace

Result<std::vector<FileSlice>> SlicesInMetadata(const Context& context, const Snapshot& snapshot) {
  ARROW_ASSIGN_OR_RAISE(const hudi::MetadataTable table,
                        hudi::MetadataTable::Load(context, snapshot.config, snapshot.timeline));
  const sql::Predicate all;
  return SlicesListedIn(table, context, snapshot, PartitionFilter(snapshot, all));
}

std::optional<std::vector<FileSlice>> PlanFromMetadata(const Context& context,
                                                       const Snapshot& snapshot,
                                                       const sql::Predicate& filter) {
  if (!snapshot.config.has_metadata_table || !context.storage->is_object_store())
    return std::nullopt;
  const PartitionFilter partitions(snapshot, filter);
  const TreeGuide::Step::Kind step = partitions.Decide("").kind;
  const bool lists_flat = step == TreeGuide::Step::kListAll || snapshot.config.partition.empty();
  if (step == TreeGuide::Step::kJump || !SavesRequests(context, lists_flat).ValueOr(false))
    return std::nullopt;
  const Result<hudi::MetadataTable> table =
      hudi::MetadataTable::Load(context, snapshot.config, snapshot.timeline);
  if (!table.ok()) return std::nullopt;
  // A commit that it lacks must be from before it was built.
  const hudi::Instant first = table->timeline.Commits().front();
  for (const hudi::Instant& commit : snapshot.timeline.Commits()) {
    if (table->timeline.FindWrite(commit.time) == nullptr &&
        commit.completion_time > first.completion_time)
      return std::nullopt;
  }
  Result<std::vector<FileSlice>> slices = SlicesListedIn(*table, context, snapshot, partitions);
  return slices.ok() ? std::optional(std::move(*slices)) : std::nullopt;
}

}  // namespace weir::scan
