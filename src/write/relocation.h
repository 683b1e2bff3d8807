#pragma once

#include "scan/file_slices.h"
#include "write/remembered_deletes.h"

namespace weir {

struct Relocation {
  SortedInput input;
  int64_t moves = 0;  // Rows that leave one partition for another: a delete and an insert each.
  std::set<FileGroupId> groups_read;
};

enum class MoveRule : uint8_t {
  kMove,
  kStay,    // A row goes to wherever its key is.
  kRefuse,  // A key that is stored in another partition is bad input.
};

// Gives the rows of a table with a global key their destinations. It looks for their keys in
// `slices`, and adds a delete for each partition that a row leaves. Rows that are late for what is
// `remembered` are left out.
Result<Relocation> Relocate(const Context& context, const Snapshot& snapshot,
                            const SortedInput& input, std::span<const FileSlice> slices,
                            MoveRule rule, const RememberedDeletes* remembered = nullptr);

}  // namespace weir
