#pragma once

#include "format/metadata_table.h"
#include "write/job.h"

// Compacts the metadata table's partition `files`. These need the table's lock from start to end,
// and leave `table` refreshed.
namespace weir {

// Does nothing unless `least_commits` delta commits are due, and no pending action is in the way.
Status CompactMetadata(const Job& job, MetadataTable& table, int least_commits);

// Runs a plan whose maker has died. Other partitions that it names are left as they are.
Status FinishMetadataCompaction(const Job& job, MetadataTable& table, const Instant& pending);

}  // namespace weir
