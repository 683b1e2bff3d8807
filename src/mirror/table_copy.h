#pragma once

#include "mirror/postgres/snapshot.h"
#include "mirror/target.h"

namespace weir::mirror {

// One table's copy from one snapshot.
struct TableCopy {
  DatabaseSnapshot& snapshot;
  Target& target;
  const Layout& layout;  // Of the table as the snapshot has it.
  TableMark next;        // But for its position and progress.
  int64_t part_bytes;

  // Waits until the stream has passed a position, and gives the table's changes so far, with the
  // position that those go up to.
  std::function<Result<std::pair<ChangeLog, Lsn>>(Lsn)> await_changes;

  // After each of these, the snapshot's reader is of no use unless it has succeeded without a
  // reason.

  // Replaces all rows: in one commit if the table has been complete, and otherwise in parts.
  Result<Upset> Whole();
  // Goes on from the target's progress.
  Result<Upset> Resume();
  // Adds the rows of new partitions to a table that has all changes before `from`.
  Result<Upset> AddLeaves(const std::vector<Leaf>& leaves, Lsn from);
};

}  // namespace weir::mirror
