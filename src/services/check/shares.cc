#include "base/hash.h"
#include "scan/slice/log_files.h"
#include "scan/table_listing.h"
#include "services/check/check.h"
#include "services/service_parts.h"
#include "write/commit_size.h"

namespace weir::services {
namespace {

std::map<std::string, int64_t> SizesByPath(const std::vector<scan::FileSlice>& slices) {
  std::map<std::string, int64_t> sizes;
  for (const scan::FileSlice& slice : slices) {
    if (slice.base) sizes[slice.PathOf(*slice.base)] = slice.base->size;
    for (const scan::DataFile& log : slice.logs) sizes[slice.PathOf(log)] = log.size;
  }
  return sizes;
}

}  // namespace

bool PartitionShare::Has(std::string_view partition) const {
  return Hash64(partition) % count == number;
}

hudi::CommitMetadata PartitionShare::Of(hudi::CommitMetadata commit) const {
  std::erase_if(commit.stats,
                [&](const hudi::WriteStat& stat) { return !Has(FolderOf(stat.path)); });
  std::erase_if(commit.replaced,
                [&](const hudi::FileGroupId& group) { return !Has(group.partition); });
  return commit;
}

Result<CheckResult> CheckInShares(const Context& context, const scan::Snapshot& snapshot,
                                  const std::function<Result<CheckResult>(PartitionShare)>& check) {
  if (snapshot.config.partition.empty() || snapshot.config.global_key) return check({});
  int64_t bytes = 0;
  ARROW_RETURN_NOT_OK(ForEachSlice(context, snapshot, [&](const scan::FileSlice& slice) {
    bytes += write::CommittedFileBytes(slice.group.partition, slice.logs.size());
  }));
  const uint64_t count = (bytes / BytesOfPart(*context.budget)) + 1;
  const auto place = [](const CheckResult::Fault& fault) {
    return std::tie(fault.kind, fault.path);
  };
  CheckResult all;
  for (uint64_t number = 0; number < count; ++number) {
    ARROW_ASSIGN_OR_RAISE(CheckResult found, check({number, count}));
    all.files += found.files;
    all.rows += found.rows;
    std::erase_if(found.faults, [&](const CheckResult::Fault& fault) {
      return std::ranges::binary_search(all.faults, place(fault), {}, place);
    });
    std::ranges::move(found.faults, std::back_inserter(all.faults));
    std::ranges::stable_sort(all.faults, {}, place);
  }
  return all;
}

Status CheckMetadataAgrees(const Context& context, const scan::Snapshot& snapshot,
                           PartitionShare share, const std::vector<scan::FileSlice>& stored) {
  ARROW_ASSIGN_OR_RAISE(auto slices, scan::SlicesInMetadata(context, snapshot));
  std::erase_if(slices,
                [&](const scan::FileSlice& slice) { return !share.Has(slice.group.partition); });
  const auto listed = SizesByPath(slices);
  const auto found = SizesByPath(stored);
  for (const auto& [path, size] : listed) {
    if (!found.contains(path))
      return Corrupt("the metadata table has ", path, ", which is not a part of the table");
    if (!hudi::IsLogPath(path) && found.at(path) != size)
      return Corrupt("the metadata table has ", path, " with ", size, " bytes, not ",
                     found.at(path));
  }
  for (const scan::FileSlice& slice : stored) {
    std::vector<std::string> needed;
    if (slice.base) needed.push_back(slice.PathOf(*slice.base));
    // On version 6, a slice also has the logs of writes that have not committed.
    if (!std::ranges::all_of(slice.logs, [&](const scan::DataFile& log) {
          return listed.contains(slice.PathOf(log));
        })) {
      ARROW_ASSIGN_OR_RAISE(const auto blocks, scan::LiveBlocks(context, snapshot, slice));
      std::ranges::transform(blocks, std::back_inserter(needed), &scan::LocatedBlock::path);
    }
    for (const std::string& path : needed) {
      if (!listed.contains(path))
        return Corrupt("the metadata table lacks ", path, ", so Spark does not read it");
    }
  }
  return Status::OK();
}

}  // namespace weir::services
