#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "config/context.h"
#include "hudi/file_names.h"
#include "hudi/timeline/timeline.h"

// The records of cleans, and of the savepoints that hold files back from them.
namespace weir::hudi {

struct CleanPlan {
  Instant earliest_retained;  // Without a time under a policy that has none.
  std::string last_commit;
  std::string policy;
  FilesByPartition files;
  std::vector<std::string> savepoints;  // Those that it has respected.
  bool is_partial = false;              // More files were due than one plan takes.
  bool is_own = false;                  // Only read: Weir made it.
};

// Those that the record of a plan wants deleted. It throws for a damaged one.
FilesByPartition FilesOfCleanPlan(const nlohmann::json& record);

// From the record of a clean or of its plan: it deletes only what commits that began before this
// have superseded. Empty if its policy makes no such promise.
std::string EarliestKeptBy(const nlohmann::json& record);

Result<CleanPlan> ReadCleanPlan(const Context& context, const Instant& clean, int table_version);
Result<std::string> SerializeCleanPlan(const Context& context, const CleanPlan& plan);
// For the clean that began at `time`, and has deleted the plan's files.
Result<std::string> SerializeClean(const Context& context, const std::string& time,
                                   const CleanPlan& plan);

// The partitions whose folders a completed clean has removed. Only Hudi's do that.
Result<std::vector<std::string>> ReadRemovedPartitions(const Context& context, const Instant& clean,
                                                       int table_version);

struct SavepointRecord {
  std::string comment;
  FilesByPartition files;
};

Result<SavepointRecord> ReadSavepoint(const Context& context, const Instant& savepoint,
                                      int table_version);
Result<std::string> SerializeSavepoint(const Context& context, SavepointRecord savepoint);

}  // namespace weir::hudi
