#pragma once

#include <span>

#include "write/job.h"

// The steps of an archival, of a table or of its metadata table.
namespace weir {

// Those that began before `end` and can go, oldest first.
std::vector<Instant> InstantsBefore(const TableConfig& config, const Timeline& timeline,
                                    const std::string& end);

// From the active timeline of the table in `context`. It needs the job's lock.
Status MoveToArchive(const Job& job, const Context& context, const TableConfig& config,
                     std::span<const Instant> instants);

}  // namespace weir
