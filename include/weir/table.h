#pragma once

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weir/error.h"
#include "weir/input.h"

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

  int threads = 0;                              // 0 means one per usable core.
  std::map<std::string, std::string> settings;  // `hoodie.*` options; see docs/options.md.
};

struct WriteResult {
  // Hudi instant times (yyyyMMddHHmmssSSS). Both are empty if there was nothing to commit.
  std::string instant;
  std::string completion_time;

  int64_t input_rows = 0;
  // Empty where no lookup was made. Input rows that none of them counts were superseded within
  // the input, were older than the stored row, or deleted a key that was not there.
  std::optional<int64_t> inserted;
  std::optional<int64_t> updated;
  std::optional<int64_t> deleted;

  int64_t files_written = 0;
  int64_t bytes_written = 0;
  int64_t spilled_bytes = 0;
  int64_t peak_memory_bytes = 0;  // The most that Weir has held at once in this process so far.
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

struct TableInfo {
  std::string name;
  TableType table_type = TableType::kMergeOnRead;
  int table_version = 0;
  std::vector<std::string> key;
  std::vector<std::string> ordering_by;  // Empty if the later write always wins.
  std::vector<std::string> partition_by;
  std::optional<int> buckets;
  std::shared_ptr<arrow::Schema> schema;  // The data columns.
  std::string last_commit;                // Empty if there is none.

  // Of the current snapshot.
  int64_t partitions = 0;
  int64_t base_files = 0;
  int64_t base_bytes = 0;
  int64_t log_files = 0;
  int64_t log_bytes = 0;
};

struct TimelineEntry {
  std::string instant;
  std::string action;           // Hudi's word: commit, deltacommit, compaction, clean, ...
  std::string state;            // requested, inflight or completed.
  std::string completion_time;  // Empty until completed.
  std::string operation;        // Of a completed write: UPSERT, INSERT, DELETE, ...
};

// A handle on an Apache Hudi table. Each call works on the snapshot that is current when it starts.
// Copies are cheap and calls are thread-safe, but a table must have one writer at a time.
class Table {
 public:
  // `path` is a folder or an s3:// URI.
  // Reads and writes nothing: the first Upsert or Append with rows creates a missing table, and the
  // other calls fail with kNotFound until then.
  static arrow::Result<Table> Open(const std::string& path, const TableOptions& options = {});

  // Each write is one commit: all of it, or nothing.

  // Inserts new keys and replaces stored ones. A row whose `_hoodie_is_deleted` is true deletes.
  arrow::Result<WriteResult> Upsert(const Input& input) const;
  // Inserts without looking for the keys. A key that is already stored may end up there twice.
  arrow::Result<WriteResult> Append(const Input& input) const;
  // Needs only the key columns. Without the partition columns every partition is searched, and
  // without an ordering value the row is deleted whatever its own value is.
  arrow::Result<WriteResult> Delete(const Input& input) const;

  // Streams rows, in no particular order. The reader may outlive the Table.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Read(
      const ReadOptions& options = {}) const;

  // Streams what each commit after `since`, which is required, has changed, commit by commit. Three
  // columns come first: `_change` (insert, update_before, update_after or delete), `_commit_time`
  // and
  // `_completion_time`.
  arrow::Result<std::shared_ptr<arrow::RecordBatchReader>> Changes(
      const ReadOptions& options) const;
  // The slices that Read would open, by partition and file id.
  arrow::Result<std::vector<FileSliceInfo>> Files(const ReadOptions& options = {}) const;

  arrow::Result<TableInfo> Info() const;
  // The active timeline, oldest first.
  arrow::Result<std::vector<TimelineEntry>> Timeline() const;

 private:
  struct State;
  friend struct TableFactory;
  explicit Table(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace weir
