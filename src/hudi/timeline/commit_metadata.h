#pragma once

#include <arrow/type_fwd.h>

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <vector>

#include "config/context.h"
#include "hudi/file_names.h"
#include "hudi/timeline/timeline.h"

namespace weir::hudi {

// One data file that a commit wrote.
struct WriteStat {
  FileGroupId group;
  std::string path;                      // From the table's root.
  std::string previous_commit = "null";  // The instant of the slice that it builds on.
  int64_t bytes = 0;
  int64_t rows = 0;  // All that the file holds, carried-over ones too.
  int64_t inserts = 0;
  int64_t updates = 0;
  int64_t deletes = 0;

  // Only of a log file. The names are those of its slice's files, itself included.
  int log_version = 0;
  std::string base_file;
  std::vector<std::string> log_files;

  // These are not stored. From 1 up, a log's slice is due to be compacted, and a new group's
  // partition to have its smallest groups merged.
  double urgency = 0;
  int64_t slice_bytes = 0;

  bool is_log() const { return IsLogPath(path); }
  bool starts_group() const { return previous_commit == "null"; }
};

struct CommitMetadata {
  std::string operation;
  std::string schema;            // Avro JSON without the meta columns; may be empty.
  std::vector<WriteStat> stats;  // When read, only the fields up to `deletes` are filled.
  std::vector<FileGroupId> replaced;
  std::map<std::string, std::string> state;  // See commit_state.h.
  // The instants of the commits that completed last before it, so that their loss shows.
  std::vector<std::string> follows;
  std::map<std::string, std::string> of_others;  // Other engines' values. It is only written.
  // Weir reads what follows, and does not write it.
  bool is_first = false;  // It is known to follow none.
  bool schema_on_read = false;
  bool is_service = false;  // A compaction or clustering, which moves rows but changes none.
};

// What the next commit on the timeline follows: so many commits, or all if there are fewer.
constexpr size_t kFollowedCommits = 16;
std::vector<std::string> LatestCommits(const Timeline& timeline);

// Fails for a commit that has registered the files of a Delta or Iceberg table, as Apache XTable's
// do. Their names in storage are not those that the commit has.
Status CheckFilesAreHudis(const CommitMetadata& commit);

// About what SerializeCommit holds for each file.
constexpr int64_t kSerializedStatBytes = 3 << 10;

// `action` is the one that it completes as.
Result<std::string> SerializeCommit(const Context& context, const CommitMetadata& commit,
                                    Action action, int table_version);

// Of a completed instant that writes data.
CommitMetadata CommitFromRecord(const nlohmann::json& record);
Result<CommitMetadata> ReadCommit(const Context& context, const Instant& instant,
                                  int table_version);

// Calls `visit` for each, one at a time and in any order.
Status ForEachCommit(const Context& context, std::span<const Instant> instants, int table_version,
                     const std::function<void(const Instant&, CommitMetadata)>& visit);

// A schema-on-read table knows its columns by id, and Weir reads them by name. This fails with
// kUnsupported unless that has always come to the same.
Status CheckSchemaHistory(const Context& context);

}  // namespace weir::hudi
