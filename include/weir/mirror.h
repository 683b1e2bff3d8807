#pragma once

#include <chrono>

#include "weir/table.h"

namespace weir {

struct MirrorCommit {
  std::string table;     // As the database names it, such as public.orders.
  bool is_copy = false;  // Whether its rows were read from the table, and not from the log.
  WriteResult write;
  std::chrono::duration<double> time{};
};

struct MirroredTable {
  enum class State { kFollowing, kCopying, kStopped };

  std::string name;
  std::string path;
  State state = State::kFollowing;
  std::string problem;  // Of kStopped, with the remedy.

  bool operator==(const MirroredTable&) const = default;
};

struct MirrorStatus {
  std::string source;  // Without a password.
  std::string slot;    // Also the name of the publication.
  bool is_running = false;
  std::string position;  // The tables have every transaction that was committed before this LSN.
  int64_t lag_bytes = 0;
  double lag_seconds = 0;
  int64_t retained_wal_bytes = 0;
  // How much more the database may write before it gives up the slot. Empty if there is no limit.
  std::optional<int64_t> safe_wal_bytes;
  std::vector<MirroredTable> tables;
  arrow::Status problem;  // Why it cannot go on at all.
};

// How one table compares with its source.
struct MirrorCheck {
  std::string table;
  int64_t rows = 0;  // In the source.
  int64_t missing = 0;
  int64_t extra = 0;
  int64_t different = 0;
  int64_t skipped = 0;            // Keys that changed during the comparison.
  std::vector<std::string> keys;  // Of the first few rows that are missing, extra or different.
  std::string problem;            // Why its rows could not be compared.

  bool ok() const { return missing + extra + different == 0 && problem.empty(); }
};

// docs/reference/mirror.md has the rules.
struct MirrorOptions {
  // Each is TABLE, SCHEMA.TABLE, SCHEMA.* or *. The mirror remembers them; at first it has all.
  std::vector<std::string> tables;
  // For each commit. Only `services`, `publish`, and the catalog and database of `sync_to` count.
  WriteOptions write;

  bool follow = false;  // Otherwise it ends once it has all that was committed when it began.
  // The tables are written once this much is waiting, or the last time is this long ago.
  int64_t commit_bytes = int64_t{256} << 20;
  std::chrono::milliseconds commit_interval = std::chrono::seconds(10);
  // Creates the slot even though nothing limits the WAL that the database keeps for it.
  bool allow_unlimited_wal = false;

  // These two are called from any thread, one call at a time.
  std::function<void(const MirrorCommit&)> on_commit;
  std::function<void(const MirrorStatus&)> on_status;  // Every few seconds, and at the end.
  // It is asked some times a second, from any thread. Once it is true, Run finishes the commits of
  // changes that are under way, and returns: as Cancelled if it was to catch up, and has not.
  std::function<bool()> should_stop;
};

// The tables of a PostgreSQL database as Hudi tables, each in ROOT/SCHEMA/TABLE. It holds only its
// arguments, and each call connects anew.
class Mirror {
 public:
  // `source` is a postgresql:// URI as libpq takes it, and `root` a folder or an s3:// URI. The
  // options are for every table, and cannot have keys, partitions or ordering columns.
  static arrow::Result<Mirror> Open(const std::string& source, const std::string& root,
                                    const TableOptions& options = {});

  // Copies the tables that it does not have yet, and applies the database's changes. However it
  // ends, a later call goes on where it stopped.
  arrow::Status Run(const MirrorOptions& options = {}) const;
  arrow::Result<MirrorStatus> GetStatus() const;
  // Reads every row of both sides, and changes neither. A mirror may be running meanwhile.
  arrow::Result<std::vector<MirrorCheck>> Verify() const;
  // Removes the slot and the publication from the database, and returns those that it found there.
  // The tables stay.
  arrow::Result<std::vector<std::string>> Drop() const;

 private:
  Mirror(std::string source, std::string root, TableOptions options)
      : source_(std::move(source)), root_(std::move(root)), options_(std::move(options)) {}

  std::string source_;
  std::string root_;
  TableOptions options_;
};

}  // namespace weir
