#include "base/hash.h"
#include "services/check/check.h"
#include "services/service_parts.h"
#include "write/commit_size.h"

namespace weir::services {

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

}  // namespace weir::services
