#pragma once

#include "scan/file_slices.h"

namespace weir::services {

// The files that neither the snapshot, nor its retained past, nor a savepoint needs.
struct Garbage {
  hudi::FilesByPartition files;
  int64_t count = 0;
  int64_t bytes = 0;
  std::set<std::string> savepoints_in_the_way;  // Each keeps a file that would otherwise go.
  std::vector<std::string> orphans;             // Their paths; see IsStray.
  int64_t orphan_bytes = 0;

  // What stays in the partitions that were listed, but for files that only a savepoint keeps.
  struct Kept {
    int64_t table_bytes = 0;
    int64_t file_groups = 0;
    std::map<std::string, int64_t> past_bytes;             // By the commit that superseded them.
    std::map<std::string, std::string> first_superseding;  // Of those commits, by partition.
  };
  Kept kept;

  // The files that commits which began before `end` have superseded, in some partitions or, without
  // any given, in all.
  static Result<Garbage> Find(const Context& context, const scan::Snapshot& snapshot,
                              const std::string& end,
                              const std::optional<std::set<std::string>>& partitions);
};

// Whether no write, committed or pending, accounts for the file.
bool IsOrphan(const scan::Snapshot& snapshot, const scan::DataFile& file);
// Whether it is an orphan that Hudi has not undone with a block in another of the group's `files`.
Result<bool> IsStray(const Context& context, const scan::Snapshot& snapshot,
                     const hudi::FileGroupId& group, std::span<const scan::DataFile> files,
                     const scan::DataFile& file);

}  // namespace weir::services
