#pragma once

#include <span>

#include "txn/job.h"

// The steps of an archival, of a table or of its metadata table.
namespace weir::txn {

// Those that began before `end` and can go, oldest first.
std::vector<hudi::Instant> InstantsBefore(const hudi::TableConfig& config,
                                          const hudi::Timeline& timeline, const std::string& end);

// From the active timeline of the table in `context`. It needs the job's lock.
Status MoveToArchive(const Job& job, const Context& context, const hudi::TableConfig& config,
                     std::span<const hudi::Instant> instants);

}  // namespace weir::txn
