#pragma once

#include <span>

#include "txn/table_lock.h"

// The steps of an archival, of a table or of its metadata table.
namespace weir::txn {

// The instants that began before `end` and can go, oldest first.
std::vector<hudi::Instant> InstantsBefore(const hudi::TableConfig& config,
                                          const hudi::Timeline& timeline, const std::string& end);

// Takes the instants off the active timeline of the table in `context`.
Status MoveToArchive(const TableLock& lock, const Context& context, const hudi::TableConfig& config,
                     std::span<const hudi::Instant> instants);

}  // namespace weir::txn
