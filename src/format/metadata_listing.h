#pragma once

#include "format/metadata_record.h"
#include "format/metadata_table.h"

// Reads the files of the metadata table's partition `files`.
namespace weir {

using ListingVisitor = std::function<Status(const std::string& key, const Listing& listing)>;

// Merges the slice's records, and visits them in the order of their keys. It holds the logs as they
// are stored, a block of each file, and one listing.
Status ForEachListing(const MetadataTable& table, const MetadataSlice& slice,
                      const ListingVisitor& visit);

// That of the slice's newest records.
Result<ListingCodec> CodecOf(const MetadataTable& table, const MetadataSlice& slice);

}  // namespace weir
