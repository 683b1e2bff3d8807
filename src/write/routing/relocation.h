#pragma once

#include "index/remembered_deletes.h"
#include "scan/file_slices.h"

namespace weir::write {

struct Relocation {
  SortedInput input;
  int64_t moves = 0;  // Rows that leave one partition for another: a delete and an insert each.
  std::set<hudi::FileGroupId> groups_read;
};

enum class MoveRule : uint8_t {
  kMove,
  kStay,    // A row goes to wherever its key is.
  kRefuse,  // A key that is stored in another partition is bad input.
};

// Gives the rows of a table with a global key their destinations. It looks for their keys in
// `slices`, and adds a delete for each partition that a row leaves. Rows that are late for what is
// `remembered` are left out.
Result<Relocation> Relocate(const Context& context, const scan::Snapshot& snapshot,
                            const SortedInput& input, std::span<const scan::FileSlice> slices,
                            MoveRule rule, const index::RememberedDeletes* remembered = nullptr);

}  // namespace weir::write
