#pragma once

#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "weir/table.h"
#include "write/operation.h"

// Writes and compactions whose files are written by other processes, such as Ray's. Each bucket or,
// without buckets, each partition of a write belongs to one part, which plans and writes it as a
// whole write would.
namespace weir::distributed {

// The processes that do the tasks of a commit in parts. All run the same release of Weir.
struct WorkerPool {
  int parts = 1;
  // Has the order's "step" done, and returns the reports:
  //   place:   PlaceRows on each piece of the input, whose rows are kept by part
  //   write:   WritePart on the rows of each part that has any
  //   compact: CompactPart for each of the order's "parts"
  // A task may be run again, and its earlier run may still be going on.
  std::function<Result<std::vector<nlohmann::json>>(const nlohmann::json& order)> run;
};

// A write, as one process has it. The driver's input is a sample of the rows. A worker's is a piece
// of them, or those of its part in their order.
struct WriteCall {
  write::Operation operation;
  Input input;
  WriteOptions options;
  std::string repeated_key_remedy;  // If given, repeated keys are refused with this advice.
};

// For the driver. The write conflicts with any commit to one of its partitions.
Result<WriteResult> Write(const Table& table, const WriteCall& call, const WorkerPool& workers);
Result<ServiceResult> Compact(const Table& table, const WorkerPool& workers);

// For the workers. Each returns its report. PlaceRows checks the rows, and adds the part of each to
// `parts`.
Result<nlohmann::json> PlaceRows(const Table& table, const WriteCall& call,
                                 const nlohmann::json& order, std::vector<int32_t>& parts);
Result<nlohmann::json> WritePart(const Table& table, const WriteCall& call,
                                 const nlohmann::json& order, int part);
Result<nlohmann::json> CompactPart(const Table& table, const nlohmann::json& order, int part);

}  // namespace weir::distributed
