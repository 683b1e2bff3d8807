#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/error.h"
#include "weir/input.h"
#include "weir/sync.h"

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
  // `hoodie.*` options; see docs/options.md. The first change to a table that Weir did not create
  // needs `weir.other.writers`; see docs/sharing.md.
  std::map<std::string, std::string> settings;
  // Set it to weir::Sync, and each write ends with a sync if there is a target.
  std::function<arrow::Result<std::vector<SyncedTable>>(const Table&, const SyncOptions&)> sync;
  // For S3, before what the environment says; see docs/s3.md.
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
};

enum class OverwriteScope { kTable, kPartitions };  // The partitions are those that the input has.

// What a service has done or, in a dry run, would do. docs/services.md describes them.
struct ServiceResult {
  std::string service;      // compact, clean, archive, cluster, purge or restore.
  std::string instant;      // Its last on the timeline. Empty if it has made none.
  int64_t file_groups = 0;  // Rewritten.
  int64_t files_written = 0;
  int64_t bytes_written = 0;
  int64_t files_deleted = 0;
  int64_t bytes_deleted = 0;
  int64_t instants = 0;  // Archived, or undone.
  // Of a purge: why deleted rows may still be in some file. If empty, none is.
  std::vector<std::string> obstacles;
};

// A top-level column that a write has changed. A struct that gets a field has a new type.
struct ColumnChange {
  std::string name;
  std::shared_ptr<arrow::DataType> before;  // Null if it was added.
  std::shared_ptr<arrow::DataType> after;   // Null if it is gone.
};

struct WriteResult {
  // Hudi instant times (yyyyMMddHHmmssSSS). Both are empty if there was nothing to commit.
  std::string instant;
  std::string completion_time;
  // The idempotency key was known. The times are those of the earlier commit.
  bool repeated = false;
  int retries = 0;  // After conflicts with other writers.

  int64_t input_rows = 0;
  // Rows of the table. Empty where the write cannot tell.
  std::optional<int64_t> inserted;
  std::optional<int64_t> updated;
  std::optional<int64_t> deleted;
  // Input rows that were superseded within the input, were older than the stored row or its delete,
  // or deleted a key that was not there. Of rows for a bucket's log, only the first is known.
  int64_t skipped = 0;
  int64_t file_groups_replaced = 0;  // By an overwrite, which does not count their rows.

  int64_t files_written = 0;
  int64_t bytes_written = 0;
  int64_t spilled_bytes = 0;
  int64_t peak_memory_bytes = 0;  // The most that Weir has held at once in this process so far.

  std::vector<ServiceResult> services;  // Those that did something after the commit.
  std::vector<SyncedTable> synced;
  arrow::Status service_error;  // Of those, or the sync. The commit stands even if it is a failure.

  int64_t bad_rows = 0;  // That were set aside. They are not among the input rows.

  std::vector<ColumnChange> column_changes;  // None for the table's first columns.
  std::vector<std::string> notes;            // What to know of a table that it has created.
};

// A call refuses one that is meant for another.
struct ServiceOptions {
  bool dry_run = false;
  // These replace the table's own settings.
  std::string retain;                // For Clean: a number of commits, or a time such as "7d".
  std::vector<std::string> sort_by;  // For Cluster, which then rewrites files of any size.

  bool keep_files = false;  // For DropMetadata: it drops only the statistics and indexes.
};

struct SavepointInfo {
  std::string instant;  // Of the commit that it keeps.
  std::string comment;
  int64_t files = 0;
};

struct CheckResult {
  struct Fault {
    std::string kind;  // duplicate, missing, orphaned, hidden or damaged.
    std::string path;  // From the table's folder: a file, or a partition.
    std::string message;
  };
  std::vector<Fault> faults;  // None in a sound table.
  int64_t files = 0;          // That were read.
  int64_t rows = 0;
};

struct TableSetting {
  std::string key;
  std::string value;
  bool is_stored = false;  // Otherwise it is the default.
};

// docs/reading.md has the rules. A text that is empty is not given.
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

// In the metadata of a reader's schema: the `since` that goes on from where that read ends. A read
// with a limit, or one that leaves logs out, has none.
inline constexpr const char* kNextSinceKey = "weir.next_since";

// The files that hold one file group's rows.
struct FileSliceInfo {
  struct File {
    std::string path;  // From the table's folder.
    int64_t bytes = 0;
  };
  std::string partition;
  std::string file_id;
  std::optional<File> base;
  std::vector<File> logs;  // In the order that they apply.
};

enum class RowCounting {
  kNone,     // No data file is opened.
  kIfCheap,  // Reads the footers of base files, and merges the keys of logs if that is little work.
  kExact,    // Merges them however long it takes.
};

struct TableInfo {
  std::string name;
  TableType table_type = TableType::kMergeOnRead;
  int table_version = 0;
  std::vector<std::string> key;
  std::vector<std::string> ordering_by;  // Empty if the later write always wins.
  std::vector<std::string> partition_by;
  std::optional<int> buckets;
  bool global_key = false;
  std::shared_ptr<arrow::Schema> schema;  // The data columns.
  std::string last_commit;                // Empty if there is none.

  // Of the current snapshot.
  int64_t partitions = 0;
  int64_t base_files = 0;
  int64_t base_bytes = 0;
  int64_t log_files = 0;
  int64_t log_bytes = 0;
  std::optional<int64_t> rows;       // As many as a read gives. Empty if they were not counted.
  std::optional<int64_t> base_rows;  // In base files, whatever the logs add or delete.

  int64_t groups_with_logs = 0;  // The file groups that Compact would merge,
  int64_t small_groups = 0;      // and those that Cluster would.
  // The write that will compact: 1 is the next. Empty if writes do not compact this table.
  std::optional<int> commits_until_compaction;
};

struct TimelineEntry {
  std::string instant;
  std::string action;           // Hudi's word: commit, deltacommit, compaction, clean, ...
  std::string state;            // requested, inflight or completed.
  std::string completion_time;  // Empty until completed.
  std::string operation;        // Of a completed write: UPSERT, INSERT, DELETE, ...
};

// A handle on an Apache Hudi table. Each call works on the snapshot that is current when it starts.
// Copies are cheap and calls are thread-safe, and any number of processes may write at once.
class Table {
 public:
  // `path` is a folder or an s3:// URI.
  // Reads and writes nothing: the first write with rows creates a missing table, and the
  // other calls fail with kNotFound until then.
  static arrow::Result<Table> Open(const std::string& path, const TableOptions& options = {});

  // Creates the table without rows, in the shape that the options give. Fails if there is one.
  arrow::Status Create(const arrow::Schema& columns) const;

  // Each write is one commit: all of it, or nothing.

  // Inserts new keys and replaces stored ones. A row whose `_hoodie_is_deleted` is true deletes.
  arrow::Result<WriteResult> Upsert(const Input& input, const WriteOptions& options = {}) const;
  // Inserts new keys. It refuses a key that is stored and, as Overwrite does, different rows with
  // one key, unless an ordering column decides between them.
  arrow::Result<WriteResult> Append(const Input& input, const WriteOptions& options = {}) const;
  // Puts the input in the place of all rows in the scope.
  arrow::Result<WriteResult> Overwrite(const Input& input, OverwriteScope scope,
                                       const WriteOptions& options = {}) const;
  // Needs only the key columns. Without the partition columns every partition is searched, and
  // without an ordering value the row is deleted whatever its own value is.
  arrow::Result<WriteResult> Delete(const Input& input, const WriteOptions& options = {}) const;
  // `condition` is as for ReadOptions::where.
  arrow::Result<WriteResult> DeleteWhere(const std::string& condition,
                                         const WriteOptions& options = {}) const;

  // Streams rows, in no particular order. The reader may outlive the Table.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Read(
      const ReadOptions& options = {}) const;

  // Streams what each commit after `since`, which is required, has changed, commit by commit. Three
  // columns come first: `_change` (insert, update_before, update_after or delete), `_commit_time`
  // and `_completion_time`.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Changes(
      const ReadOptions& options) const;
  // The slices that Read would open, by partition and file id.
  arrow::Result<std::vector<FileSliceInfo>> Files(const ReadOptions& options = {}) const;

  arrow::Result<TableInfo> Info(RowCounting counting = RowCounting::kNone) const;
  // The active timeline, oldest first.
  arrow::Result<std::vector<TimelineEntry>> Timeline() const;
  // Reads all of the table's current files.
  arrow::Result<CheckResult> Check() const;

  // Services are safe beside writers, and none asks before it destroys history.

  // Merges the logs of every file group into a new base file.
  arrow::Result<ServiceResult> Compact(const ServiceOptions& options = {}) const;
  // Deletes the files that only a past beyond the retention needs.
  arrow::Result<ServiceResult> Clean(const ServiceOptions& options = {}) const;
  // Moves old instants off the active timeline.
  arrow::Result<ServiceResult> Archive(const ServiceOptions& options = {}) const;
  // Merges small files.
  arrow::Result<ServiceResult> Cluster(const ServiceOptions& options = {}) const;
  // Compacts, and deletes all files that the current snapshot does not need. Look at `obstacles`.
  arrow::Result<ServiceResult> Purge(const ServiceOptions& options = {}) const;

  // Keeps the table as it was at a time, by default now, from the cleaner.
  arrow::Result<SavepointInfo> CreateSavepoint(const std::string& time = "",
                                               const std::string& comment = "",
                                               const ServiceOptions& options = {}) const;
  arrow::Result<std::vector<SavepointInfo>> Savepoints() const;
  arrow::Result<SavepointInfo> DropSavepoint(const std::string& instant,
                                             const ServiceOptions& options = {}) const;
  // Undoes, for good, all commits after a savepoint: by default the latest.
  arrow::Result<ServiceResult> Restore(const std::string& savepoint = "",
                                       const ServiceOptions& options = {}) const;

  // Removes Hudi's metadata table, and returns the names of its partitions. Spark's next write
  // builds those anew that its settings ask for, which for an index means reading the whole table.
  arrow::Result<std::vector<std::string>> DropMetadata(const ServiceOptions& options = {}) const;

  // The options that the table can store for its writers, with the values that hold.
  arrow::Result<std::vector<TableSetting>> Settings() const;
  // All of the changes, or none. A key without a value goes back to its default.
  arrow::Status ChangeSettings(
      const std::map<std::string, std::optional<std::string>>& changes) const;

 private:
  struct State;
  friend struct TableFactory;
  explicit Table(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace weir
