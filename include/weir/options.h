#pragma once

#include <arrow/result.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/sync.h"

// What the calls of a Table take.
namespace weir {

enum class TableType { kMergeOnRead, kCopyOnWrite };

struct TableOptions {
  // These shape a new table. An existing table remembers them: they may be left out, and one that
  // contradicts the table is refused.
  std::vector<std::string> key;          // Identifies a row within its partition.
  std::vector<std::string> ordering_by;  // The greater value wins; if empty, the later write.
  std::vector<std::string> partition_by;
  std::optional<TableType> table_type;  // Merge-on-read by default.
  std::optional<int> table_version;     // 6, 8 (the default) or 9.
  std::optional<int> buckets;           // File groups per partition, chosen by a hash of the key.
  // The key holds across partitions, so a row whose partition changes moves.
  bool global_key = false;

  int threads = 0;  // 0 means one per usable core.
  // `hoodie.*` options; see docs/reference/options.md. The first change to a table that Weir did
  // not create needs `weir.other.writers`; see docs/reference/sharing.md.
  std::map<std::string, std::string> settings;
  // Set it to weir::Sync, and each write ends with a sync if there is a target.
  std::function<arrow::Result<std::vector<SyncedTable>>(const Table&, const SyncOptions&)> sync;
  // For S3, before what the environment says; see docs/reference/s3.md.
  std::map<std::string, std::string> storage_options;
  // Once it is set, the table's calls and readers fail as Cancelled. No write commits after that.
  std::stop_token cancelled;
};

struct WriteProgress {
  int64_t input_rows = 0;  // So far.
  // The tasks that write files. There are none until all input has been read and looked up.
  int64_t tasks = 0;
  int64_t tasks_done = 0;
  // Of input files. Both are 0 if their size is not known. Text may have to be read again, and
  // then both start anew.
  int64_t input_bytes = 0;
  int64_t input_bytes_done = 0;
};

// What an upsert does where its row lacks a column or field, and the row that it replaces has a
// value there.
enum class MissingColumns {
  kUnstated,  // What the table remembers. If that is nothing, the write is refused.
  kKeep,
  kNull,
};

struct WriteOptions {
  // If a commit with this key has ever completed, the write does nothing. Up to 1,024 bytes of
  // UTF-8.
  std::string idempotency_key;
  // For Upsert: stored rows keep their values in all other columns but the ordering ones.
  std::vector<std::string> update_columns;
  bool services = true;  // Whether the services that are due run after the commit.
  bool dry_run = false;  // Counts the rows, but writes nothing.
  SyncTarget sync_to;    // It needs TableOptions::sync.
  // From any thread, one call at a time. It must return quickly.
  std::function<void(const WriteProgress&)> progress;
  // A local file. If given, a bad row does not fail the write, but is added to it with the reason.
  std::string bad_rows;
  MissingColumns missing_columns = MissingColumns::kUnstated;  // The table remembers it.
  // A time, as for ReadOptions::as_of. If another write has committed since, or does before this
  // one, this one fails with kConflict.
  std::string if_unchanged_since;
  std::vector<std::string> publish;  // As PublishOptions::formats.
};

enum class OverwriteScope { kTable, kPartitions };  // The partitions are those that the input has.

// A call refuses one that is meant for another.
struct ServiceOptions {
  bool dry_run = false;
  // These replace the table's own settings.
  std::string retain;                // For Clean: a number of commits, or a time such as "7d".
  std::vector<std::string> sort_by;  // For Cluster, which then rewrites files of any size.

  bool keep_files = false;  // For DropMetadata: it drops only the statistics and indexes.
};

// Each is "iceberg" or "delta". Without either, a call only catches up.
struct PublishOptions {
  std::vector<std::string> formats;  // To publish in from now on, beside those of the table.
  std::vector<std::string> stop;     // To publish in no longer. Their files are deleted.
};

// docs/reference/reading.md has the rules. A text that is empty is not given.
struct ReadOptions {
  std::vector<std::string> columns;  // If empty, all data columns.
  bool meta_columns = false;         // Puts Hudi's five meta columns first.
  std::optional<int64_t> limit;
  std::string where;            // A SQL condition, such as "city = 'Oslo' AND fare > 10".
  bool read_optimized = false;  // Base files only, without what is in the logs.

  // Each is a Hudi instant, a date, an RFC 3339 time or "earliest".
  std::string as_of;  // The table as it was then.
  std::string since;  // Only what the commits wrote that completed after this,
  std::string until;  // and no later than this.
};

enum class RowCounting {
  kNone,     // No data file is opened.
  kIfCheap,  // Reads the footers of base files, and merges the keys of logs if that is little work.
  kExact,    // Merges them however long it takes.
};

// What wraps each row of a stream of changes; see IngestOptions.
enum class Envelope { kNone, kDebezium };

// How the keys of Kafka's messages are written. Text, JSON and Avro are detected.
enum class KeyFormat { kDetect, kText, kInteger, kHex };

}  // namespace weir
