#pragma once

#include "mirror/postgres/change_log.h"
#include "mirror/postgres/connection.h"
#include "mirror/rows/row_builder.h"

namespace weir::mirror {

// The rows of `leaf` that meet the SQL `condition`, by a binary COPY. The connection must outlive
// it, and is of no use if the rows are not read to their end.
RowProducer CopiedRows(Connection& connection, const Leaf& leaf, std::string condition = "true");

// The changes of the transactions from `from` on, as upserts and deletes. Those before
// `copied_until` are laid over rows that have them already.
RowProducer LoggedChanges(ChangeLog log, Lsn from, Lsn copied_until = 0);

}  // namespace weir::mirror
