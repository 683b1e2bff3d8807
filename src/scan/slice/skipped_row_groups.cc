#include "scan/slice/skipped_row_groups.h"

namespace weir::scan {

SkippedRowGroups::SkippedRowGroups(BaseFile& file, const std::vector<int>& wanted) : file_(file) {
  for (const int index : file.row_groups()) {
    if (!std::ranges::binary_search(wanted, index))
      skipped_.push_back({index, file.KeyRangeOf(index)});
  }
}

void SkippedRowGroups::Apply() const {
  std::vector<int> needed = file_.row_groups();
  std::erase_if(needed, [&](int index) {
    return std::ranges::binary_search(skipped_, index, {}, &Skipped::index);
  });
  file_.Narrow(std::move(needed));
}

}  // namespace weir::scan
