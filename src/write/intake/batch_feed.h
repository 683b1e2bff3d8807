#pragma once

#include <condition_variable>
#include <deque>

#include "base/mutex.h"
#include "input/bad_rows.h"
#include "input/row_source.h"
#include "schema/column_names.h"
#include "write/intake/input_columns.h"

namespace weir::write {

struct InputBatch {
  std::shared_ptr<arrow::RecordBatch> rows;  // Not empty.
  std::string file;
  int64_t first_row = 0;
  int64_t arrival = 0;                               // Sorts as the batches stand in the input.
  std::shared_ptr<const input::RowOrigins> origins;  // Only of text.
};

// Hands the input to several threads in batches of about a run's size, whatever sizes it comes in,
// and with the table's names for its columns. Threads read different splits side by side where
// there are several. Thread-safe.
class BatchFeed {
 public:
  // The arguments must outlive it.
  BatchFeed(input::RowSource& source, const Workspace& work,
            const input::InputExpectation& expected);

  // `tell` gets the count of rows so far, one call at a time. Set it before the first Next.
  void OnProgress(std::function<void(int64_t)> tell) { tell_ = std::move(tell); }

  // Nothing at the end of the input, or once stopped.
  Result<std::optional<InputBatch>> Next();

  // For when a thread has failed, so that the others do not read on for nothing.
  void Stop(const Status& failure, int64_t arrival = INT64_MAX);
  // Of all failures so far, the one that is first in the input.
  Status failure() const {
    const MutexLock lock(mutex_);
    return failure_;
  }
  ColumnFindings findings() const {
    const MutexLock lock(mutex_);
    return findings_;
  }

 private:
  struct OpenSplit {
    input::InputSplit split;  // Its `first_row` advances.
    int64_t arrival = 0;
    std::deque<std::shared_ptr<arrow::RecordBatch>> unused;  // Read, but not handed out yet.
    bool can_join = true;
  };

  // Waits for a split that no other thread is reading.
  Result<std::optional<OpenSplit>> Claim();
  // How many of its first rows make about a run, by their real sizes; and their bytes.
  std::pair<int64_t, int64_t> LeadingRows(const arrow::RecordBatch& batch) const;
  Result<std::shared_ptr<arrow::RecordBatch>> ReadSized(OpenSplit& open) const;
  void Fail(const Status& failure, int64_t arrival) REQUIRES(mutex_);

  input::RowSource& source_;
  const input::InputExpectation& expected_;
  int64_t run_bytes_;
  int64_t least_row_bytes_ = 0;
  arrow::FieldVector nested_columns_;  // The table's.
  schema::NameIndex nested_names_;
  arrow::MemoryPool* pool_;
  std::function<void(int64_t)> tell_;
  mutable Mutex mutex_;
  std::condition_variable returned_;
  std::deque<OpenSplit> idle_ GUARDED_BY(mutex_);
  int claimed_ GUARDED_BY(mutex_) = 0;
  bool foreign_split_open_ GUARDED_BY(mutex_) = false;
  int64_t splits_ GUARDED_BY(mutex_) = 0;
  int64_t rows_ GUARDED_BY(mutex_) = 0;
  bool source_ended_ GUARDED_BY(mutex_) = false;
  Status failure_ GUARDED_BY(mutex_);
  int64_t failed_arrival_ GUARDED_BY(mutex_) = 0;
  ColumnFindings findings_ GUARDED_BY(mutex_);
};

// Such as "trips.csv, line 7".
std::string PlaceOfRow(const InputBatch& batch, int64_t row);

// Sets aside each row for which `check`, given some of the batch, returns a RowError. The result
// has the other rows, which may be none.
Result<InputBatch> WithoutBadRows(const Context& context, const InputBatch& batch,
                                  const std::function<Status(const InputBatch&)>& check,
                                  input::BadRows& bad_rows);

}  // namespace weir::write
