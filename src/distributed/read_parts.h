#pragma once

#include "engine/engine.h"
#include "scan/parallel_reader.h"

// A read as plain values, so that its parts can run at other times and in other processes.
namespace weir::distributed {

struct ReadPart {
  ReadOptions options;
  bool changes = false;  // As Table::Changes, and not Table::Read.
  // SplitRead sets these. The file groups are from the first up to the end; empty is no bound. A
  // part has a first group, even one of changes, if it had any file to read.
  bool is_pinned = false;
  std::string first_group;
  std::string end_group;
};

struct ReadSplit {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<ReadPart> parts;  // At least one.
};

// `whole`, as a part that gives the rows that it has now. It lists no files.
Result<ReadPart> PinRead(const Table& table, const ReadPart& whole);

// Parts of about the same size, which together give the rows that `whole` has now, whatever is
// committed later. Changes, and reads with a limit, have one part.
Result<ReadSplit> SplitRead(const Table& table, const ReadPart& whole, int most_parts);

// `context` is the table's, with the workspace that the tasks will have. Fails with kHistoryGone if
// the table no longer has what a part is pinned to.
Result<scan::ReadTasks> PlanPart(const Table& table, const Context& context, const ReadPart& part);

// Plans the part, and streams its rows.
Result<std::shared_ptr<arrow::RecordBatchReader>> OpenPart(const Table& table,
                                                           const ReadPart& part);

}  // namespace weir::distributed
