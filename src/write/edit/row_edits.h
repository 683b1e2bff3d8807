#pragma once

#include "hudi/keys/automatic_keys.h"
#include "spine/batched_inserts.h"
#include "sql/prune/predicate.h"
#include "txn/conflict_check.h"
#include "write/edit/placed_rows.h"

namespace weir::write {

// Says which stored rows are meant, by their meta columns.
struct RowAddresses {
  ColumnPtr keys;
  ColumnPtr partitions;
  ColumnPtr sequences;  // Needed only of rows that leave, if the edits go by copy.
};

// What an edit by key fails with if it meets a key that is stored twice in a partition. The edit is
// then worked out again, by copy.
inline Status MetCopies() { return Status::AlreadyExists("a key is stored more than once"); }
inline bool IsMetCopies(const Status& status) { return status.IsAlreadyExists(); }

// Collects changes that were worked out from the rows of one snapshot. Unlike an upsert's, each
// takes effect whatever the ordering values and remembered deletes. A bad value fails the call that
// brings it, and what concerns several rows fails the plan. Thread-safe.
class RowEdits {
 public:
  // The context and the snapshot must outlive it.
  RowEdits(const Context& context, const scan::Snapshot& snapshot, Operation operation, Edits kind);

  const Context& context() const { return context_; }
  const scan::Snapshot& snapshot() const { return snapshot_; }
  int64_t count() const { return inserted_ + updated_ + deleted_; }
  bool is_by_copy() const { return kind_ == Edits::kByCopy; }

  // A batch has the table's columns by name, in any type that converts without loss. One that it
  // lacks is null.
  Status Delete(const RowAddresses& stored);
  // Without `may_move`, the rows have the keys and partitions that they had.
  Status Update(const RowAddresses& stored, const arrow::RecordBatch& rows, bool may_move);
  // The keys must be free once the other edits are made.
  Status Insert(const arrow::RecordBatch& rows);
  // As Insert, for rows that come back to where they were.
  Status InsertAt(const RowAddresses& former, const arrow::RecordBatch& rows);

  // See SortedInput::is_undo. Call it with nothing else running.
  void MarkAsUndo() { is_undo_ = true; }

  // These say what the edits were worked out from, so that a rival's change to it is a conflict.
  // All rows that may pass the filter:
  void DependOn(sql::Predicate filter);
  // Which of some keys are stored, and all that is in the groups that have any:
  void DependOn(decltype(txn::Footprint::keys_in) keys_in, std::set<hudi::FileGroupId> groups);

  // Call these last, with nothing else running.
  Result<SortedInput> Finish();
  // The keys that enter or leave a partition, as versions without a payload. It is empty unless
  // keys may have to be unique across partitions.
  Result<spine::RowSet> FinishCrossings();
  // The footprint must not outlive this.
  void AddDependencies(txn::Footprint& footprint) const;
  // Sets the counts of rows.
  void Count(WriteResult& result) const;

 private:
  // The versions of new rows, without their keys and ops. It also gives the rows as a table has
  // them.
  Result<Chunk> ToVersions(const arrow::RecordBatch& given,
                           std::shared_ptr<arrow::RecordBatch>& rows) const;
  Status Remove(const RowAddresses& stored);
  Status Add(Chunk versions, hudi::RowOp op, const ColumnPtr& keys,
             const hudi::RowPartitions& partitions, const ColumnPtr& sequences);

  const Context& context_;
  const scan::Snapshot& snapshot_;
  Edits kind_;
  bool has_payload_;
  bool is_undo_ = false;
  input::InputExpectation expected_;
  hudi::AutomaticKeys automatic_keys_;
  PlacedRows versions_;
  std::optional<spine::BatchedInserts> crossings_;
  std::atomic<int64_t> inserted_ = 0;
  std::atomic<int64_t> updated_ = 0;
  std::atomic<int64_t> deleted_ = 0;

  mutable Mutex mutex_;
  std::deque<sql::Predicate> filters_ GUARDED_BY(mutex_);
  txn::Footprint keys_read_ GUARDED_BY(mutex_);
};

}  // namespace weir::write
