#pragma once

#include "engine/engine.h"
#include "query/circuit.h"
#include "query/input_tables.h"
#include "scan/parallel_reader.h"
#include "scan/time_range.h"

namespace weir::query {

// How far a view has taken in a table.
struct Position {
  std::string since;  // Changes go on from here.
  // The times of the last write, by which the table is known again. Empty if there has been none.
  std::string instant;
  std::string completion_time;

  bool operator==(const Position&) const = default;
};

// A table at one moment, so that all scans of it agree.
class TableSource {
 public:
  // With `needs_position`, it may wait for a moment that changes can go on from.
  static Result<TableSource> Load(const engine::Engine& table, bool needs_position);

  // Only for scans of all rows.
  static TableSource Of(const engine::Engine& table, scan::Snapshot snapshot);

  const Context& context() const { return context_; }
  const scan::Snapshot& snapshot() const { return snapshot_; }
  const Position& position() const { return position_; }

  // Makes scans give the changes since `from`, and not all rows. Fails with kHistoryGone if the
  // table no longer has them.
  Status StartFrom(const Position& from);
  // How many there have been since the position given to StartFrom.
  int64_t commits() const { return range_ ? static_cast<int64_t>(range_->count) : 0; }
  // Since the first of them completed. 0 if there is none.
  double SecondsBehind() const;

  // Fails if a file that the scan's changes need has been cleaned.
  Status CheckChanges(const sql::Plan& scan) const;

  // What Scan would read of the snapshot, and how a chunk of that becomes a delta.
  Result<scan::ReadTasks> TasksOf(const sql::Plan& scan, const Context& context) const;
  Delta DeltaOf(const sql::Plan& scan, const Chunk& chunk) const;

  // Returns the number of rows. It throws what fails.
  int64_t Scan(const sql::Plan& scan, const Sink& sink) const;

 private:
  explicit TableSource(engine::Engine table) : table_(std::move(table)) {}
  Status CheckHad(const Position& position) const;
  std::string CheapestColumn(const sql::Plan& scan) const;
  ReadOptions OptionsOf(const sql::Plan& scan) const;

  engine::Engine table_;
  Context context_;
  scan::Snapshot snapshot_;
  Position position_;
  bool gives_changes_ = false;
  std::optional<scan::TimeRange> range_;  // Empty if there are no changes.
};

// Fails if two of the names differ only in case.
Result<sql::Catalog::Find> FindAmong(const std::vector<std::string>& names);

// The tables that a query names. Each is loaded when the planner asks for it.
class Sources {
 public:
  using Open = std::function<Result<engine::Engine>(const std::string& name)>;

  // The names that `inputs`, if given, has are not tables.
  explicit Sources(std::shared_ptr<InputTables> inputs = nullptr) : inputs_(std::move(inputs)) {}

  // These sources must outlive the catalog.
  sql::Catalog CatalogOf(const sql::Catalog::Find& find, const Open& open, bool needs_positions);
  Result<sql::QueryPlan> Plan(const std::string& sql, const sql::Catalog::Find& find,
                              const Open& open, bool needs_positions, arrow::MemoryPool* pool);

  std::map<std::string, TableSource>& used() { return used_; }
  // These sources must outlive the scanner.
  Circuit::Scanner scanner();
  int64_t rows_read() const { return rows_read_; }

 private:
  std::shared_ptr<InputTables> inputs_;
  std::map<std::string, TableSource> used_;
  int64_t rows_read_ = 0;
};

}  // namespace weir::query
