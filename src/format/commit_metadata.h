#pragma once

#include <arrow/type_fwd.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "format/file_names.h"
#include "format/timeline.h"
#include "storage/context.h"

namespace weir {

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
};

struct CommitMetadata {
  std::string operation;
  std::string schema;            // Avro JSON without the meta columns; may be empty.
  std::vector<WriteStat> stats;  // When read, only the fields up to `bytes` are filled.
  // Only read.
  bool schema_on_read = false;
  bool is_service = false;  // A compaction or clustering, which moves rows but changes none.
  std::vector<FileGroupId> replaced;
};

// About what SerializeCommit holds for each file.
constexpr int64_t kSerializedStatBytes = 3 << 10;

Result<std::string> SerializeCommit(const CommitMetadata& commit, int table_version,
                                    arrow::MemoryPool* pool);

// Of a completed instant that writes data.
CommitMetadata CommitFromRecord(const nlohmann::json& record);
Result<CommitMetadata> ReadCommit(const Context& context, const Instant& instant,
                                  int table_version);

// The file groups that a pending compaction will rewrite.
Result<std::vector<FileGroupId>> ReadCompactionPlan(const Context& context, const Instant& instant,
                                                    int table_version);

}  // namespace weir
