#pragma once

#include <functional>
#include <map>
#include <span>

#include "config/context.h"
#include "hudi/timeline/instant_time.h"
#include "hudi/timeline/timeline.h"
#include "hudi/timeline/timeline_record.h"

// The archived timeline: log files in table version 6, and Parquet files from version 8 on.
namespace weir::hudi {

constexpr std::string_view kArchiveLogPrefix = ".commits_.archive.";

// Gets a completed instant, and returns what is to be done with its record. That may be nothing.
using ArchiveVisitor = std::function<RecordVisitor(const Instant&)>;

// Visits, perhaps twice and in no order, at least the instants that were archived after `since`.
Status ScanArchive(const Context& context, const TableConfig& config, const std::string& since,
                   const ArchiveVisitor& visit);

// Which of the archive's files to read. Each has the instants that began in one stretch of time.
struct ArchiveSearch {
  std::string since = kEarliestTime;  // As for ScanArchive.
  std::string began_by;               // If given, a file of only later instants may be left out.
  bool newest_first = false;
  std::function<bool()> is_done;  // If given, it is asked before each file.
};

// As ScanArchive, but file by file in the order of their instants.
Status SearchArchive(const Context& context, const TableConfig& config, const ArchiveSearch& search,
                     const ArchiveVisitor& visit);

// From version 8 on: the columns of one of its files that `schema` names.
Status ReadHistoryFile(const Context& context, const std::string& path,
                       const std::shared_ptr<arrow::Schema>& schema,
                       const std::function<Status(const arrow::RecordBatch&)>& visit);

// From version 8 on: the completion times of archived writes, by instant. It leaves out most that
// completed before the next action began, and so is small.
Result<std::map<std::string, std::string>> ReadSlowArchivedWrites(const Context& context);

// These copy completed instants, oldest first, from the active timeline into the archive. The copy
// appears whole or not at all.

Status WriteToLogArchive(const HeldLock& lock, const Context& context, const TableConfig& config,
                         std::span<const Instant> instants);

// For table version 8 and later. It leaves out what an earlier attempt has copied.
Status WriteToHistory(const HeldLock& lock, const Context& context, const TableConfig& config,
                      std::span<const Instant> instants);

}  // namespace weir::hudi
