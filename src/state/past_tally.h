#pragma once

#include "hudi/timeline/commit_metadata.h"
#include "state/coverage.h"

namespace weir::state {

// Where a table's superseded files are, and about how much they take. With it a write can tell
// whether a clean is due, and where, without a listing and without the archive. No file is deleted
// on its word, so a tally that is out of date costs only time or space. docs/reference/format.md
// describes what is stored.
struct PastTally {
  // The partitions that have superseded files, each with the first commit that superseded one.
  std::map<std::string, std::string> partitions;
  std::set<std::string> savepoints;  // Those that may keep files which `partitions` leaves out.

  // What the last listing of the whole table found.
  int64_t table_bytes = 0;
  int64_t file_groups = 0;
  int64_t past_bytes = 0;
  // What has happened since.
  int64_t written_bytes = 0;
  int64_t cleaned_bytes = 0;
  int64_t superseded_slices = 0;  // But for those of clusterings, which keep the table's size.

  Coverage covered;
  bool is_stored = false;
  bool is_whole = false;  // Otherwise it lacks commits, and only such a listing can complete it.

  // One that is missing or damaged is neither stored nor whole.
  static Result<PastTally> Load(const Context& context);
  // Adds the commits that it does not cover. The context needs a workspace.
  Status CatchUp(const Context& context, const hudi::TableConfig& config,
                 const hudi::Timeline& timeline);

  // It must be whole. This needs no lock: a tally that replaces a newer one only catches up again.
  Status Store(Storage& storage) const;
  static Status Delete(Storage& storage);

  // Those in which a commit that began before `end` has superseded files.
  std::set<std::string> PartitionsBefore(const std::string& end) const;
};

}  // namespace weir::state
