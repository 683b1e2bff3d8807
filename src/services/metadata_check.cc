#include "services/metadata_check.h"

#include "scan/log_files.h"
#include "scan/metadata_slices.h"

namespace weir {
namespace {

std::map<std::string, int64_t> SizesByPath(const std::vector<FileSlice>& slices) {
  std::map<std::string, int64_t> sizes;
  for (const FileSlice& slice : slices) {
    if (slice.base) sizes[slice.PathOf(*slice.base)] = slice.base->size;
    for (const DataFile& log : slice.logs) sizes[slice.PathOf(log)] = log.size;
  }
  return sizes;
}

}  // namespace

Status CheckMetadataAgrees(const Context& context, const Snapshot& snapshot, PartitionShare share,
                           const std::vector<FileSlice>& stored) {
  ARROW_ASSIGN_OR_RAISE(auto slices, SlicesInMetadata(context, snapshot));
  std::erase_if(slices, [&](const FileSlice& slice) { return !share.Has(slice.group.partition); });
  const auto listed = SizesByPath(slices);
  const auto found = SizesByPath(stored);
  for (const auto& [path, size] : listed) {
    if (!found.contains(path))
      return Corrupt("the metadata table has ", path, ", which is not a part of the table");
    if (!IsLogPath(path) && found.at(path) != size)
      return Corrupt("the metadata table has ", path, " with ", size, " bytes, not ",
                     found.at(path));
  }
  for (const FileSlice& slice : stored) {
    std::vector<std::string> needed;
    if (slice.base) needed.push_back(slice.PathOf(*slice.base));
    // On version 6, a slice also has the logs of writes that have not committed.
    if (!std::ranges::all_of(
            slice.logs, [&](const DataFile& log) { return listed.contains(slice.PathOf(log)); })) {
      ARROW_ASSIGN_OR_RAISE(const auto blocks, LiveBlocks(context, snapshot, slice));
      std::ranges::transform(blocks, std::back_inserter(needed), &LocatedBlock::path);
    }
    for (const std::string& path : needed) {
      if (!listed.contains(path))
        return Corrupt("the metadata table lacks ", path, ", so Spark does not read it");
    }
  }
  return Status::OK();
}

}  // namespace weir
