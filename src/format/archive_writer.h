#pragma once

#include <span>

#include "format/timeline.h"
#include "storage/context.h"

// These copy completed instants, oldest first, from the active timeline into the archive. The copy
// appears whole or not at all. They need the table's lock.
namespace weir {

Status WriteToLogArchive(const Context& context, const TableConfig& config,
                         std::span<const Instant> instants);

// From table version 8 on. It leaves out what an earlier attempt has copied.
Status WriteToHistory(const Context& context, const TableConfig& config,
                      std::span<const Instant> instants);

}  // namespace weir
