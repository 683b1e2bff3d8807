#include "state/committed_file.h"

#include <algorithm>

namespace weir::state {

std::optional<CommittedFile> CommittedFile::Of(const hudi::Instant& commit,
                                               const hudi::WriteStat& stat) {
  std::optional<hudi::DataFileName> name = hudi::DataFileName::Parse(NameOf(stat.path));
  if (!name || !hudi::StaysInTable(stat.path)) return std::nullopt;
  const bool is_empty = !name->is_log() && stat.rows == 0;
  return CommittedFile{std::move(*name), stat.bytes, commit.time, commit.completion_time, is_empty};
}

bool CommittedFile::IsSupersededBy(const std::string& base_instant, int table_version) const {
  // A log from before an upgrade is still named by its slice.
  const bool goes_by_completion = name.is_log() && table_version > 6 && name.instant == instant;
  return base_instant > (goes_by_completion ? completion_time : name.instant);
}

void CommittedFile::AddTo(std::vector<CommittedFile>& group, int table_version) const {
  const auto makes_it_needless = [&](const CommittedFile& known) {
    if (known.instant == instant && known.name.ToString() == name.ToString()) return true;
    return !known.name.is_log() && IsSupersededBy(known.name.instant, table_version);
  };
  if (std::ranges::any_of(group, makes_it_needless)) return;
  std::erase_if(group, [&](const CommittedFile& known) {
    return !name.is_log() && known.IsSupersededBy(name.instant, table_version);
  });
  group.push_back(*this);
}

}  // namespace weir::state
