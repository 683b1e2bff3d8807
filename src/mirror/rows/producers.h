#pragma once

#include "mirror/postgres/change_log.h"
#include "mirror/postgres/snapshot.h"
#include "mirror/rows/row_builder.h"

namespace weir::mirror {

// A place among the pages of some leaves.
struct PagePlace {
  size_t leaf = 0;
  int64_t page = 0;
};

// The rows that meet the SQL `condition`, by binary COPY: those of about `bytes` of pages from
// `place` on, which it moves past them. The table is locked only while a slice of those is read.
// The snapshot must outlive the result, and is of no use if the rows are not read to their end.
Result<std::vector<RowProducer>> CopiedRows(DatabaseSnapshot& snapshot,
                                            const std::vector<Leaf>& leaves,
                                            const std::string& condition, int64_t bytes,
                                            PagePlace& place);
inline Result<std::vector<RowProducer>> CopiedRows(DatabaseSnapshot& snapshot,
                                                   const std::vector<Leaf>& leaves,
                                                   const std::string& condition = "true") {
  PagePlace start;
  return CopiedRows(snapshot, leaves, condition, INT64_MAX, start);
}

// Rows that were copied at some position, and so belong between the changes before and after that.
struct CopyAmidChanges {
  std::vector<RowProducer> rows;
  Lsn position = 0;
  // The log cannot be trusted for their changes before that, since it may lack their removal.
  std::vector<Leaf> new_leaves;
};

// The changes of the transactions from `from` on, as upserts and deletes.
std::vector<RowProducer> LoggedChanges(ChangeLog log, Lsn from, CopyAmidChanges copy = {});

}  // namespace weir::mirror
