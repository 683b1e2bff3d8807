#pragma once

#include "config/context.h"
#include "hudi/file_names.h"
#include "hudi/metadata/metadata_record.h"
#include "hudi/timeline/timeline.h"

namespace weir::hudi {

constexpr const char* kMetadataFolder = ".hoodie/metadata";

// A base file or a log of the partition `files`.
struct MetadataFile {
  DataFileName name;
  std::string path;  // From the metadata table's root.
  int64_t size = 0;
};

struct MetadataSlice {
  std::optional<MetadataFile> base;
  std::vector<MetadataFile> logs;  // In the order that they apply.

  // It must have a file.
  const std::string& instant() const { return (base ? *base : logs.at(0)).name.instant; }
};

// Hudi's metadata table at one moment: a merge-on-read table within the table, of whose partitions
// Weir knows only `files`. Each action of the table has a delta commit here with the same instant,
// which completes first, and counts once the action has completed too.
struct MetadataTable {
  Context context;  // Its storage starts at the metadata table's root.
  TableConfig config;
  Timeline timeline;
  Timeline data_timeline;
  std::vector<MetadataFile> files;  // Of all slices, committed or not, oldest first. Never empty.

  // `timeline` is the table's own, and is not newer than this.
  static Result<MetadataTable> Load(const Context& context, const TableConfig& config,
                                    const Timeline& timeline);
  // Lists its timeline and its files again.
  Status Refresh();

  FileGroupId group() const { return {kFilesPartition, files[0].name.file_id}; }

  bool HasCommitted(const std::string& instant) const;
  // Whether the blocks of that instant count.
  bool Counts(const std::string& instant) const;
  // Whether a log belongs after the base file that was written at `base_instant`.
  bool Follows(const MetadataFile& log, const std::string& base_instant) const;

  MetadataSlice CurrentSlice() const;
  // The latest completed one. Null if the active timeline has none.
  const Instant* LastCompaction() const;
  // Whether an instant of its timeline had completed when that compaction began.
  bool IsCompacted(const Instant& instant) const;
};

// Adds the remedy to a failure that is due to what the metadata table holds.
Status WithMetadataRemedy(const Status& status);

// Reads the files of the metadata table's partition `files`.

using ListingVisitor = std::function<Status(const std::string& key, const Listing& listing)>;

// Merges the slice's records, and visits them in the order of their keys. It holds the logs as they
// are stored, a block of each file, and one listing.
Status ForEachListing(const MetadataTable& table, const MetadataSlice& slice,
                      const ListingVisitor& visit);

// The codec for the schema of the slice's newest records.
Result<ListingCodec> CodecOf(const MetadataTable& table, const MetadataSlice& slice);

}  // namespace weir::hudi
