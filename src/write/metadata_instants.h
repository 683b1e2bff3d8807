#pragma once

#include "format/metadata_table.h"
#include "write/job.h"

// Puts instants on the metadata table's timeline, and takes them off. The job is the table's.
namespace weir {

// Creates the file of the instant's state. These need the lock.
Status PutInMetadata(const Job& job, const MetadataTable& table, const Instant& instant,
                     std::string_view content);
Status CompleteInMetadata(const Job& job, const MetadataTable& table, const Instant& pending,
                          std::string_view record);

// Removes an instant that is no compaction, if there is one, with what it wrote in `files`. It can
// be repeated until it succeeds, and then refreshes the table.
Status Retract(MetadataTable& table, const std::string& time);

}  // namespace weir
