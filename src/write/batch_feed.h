#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "write/row_source.h"

namespace weir {

struct InputBatch {
  std::shared_ptr<arrow::RecordBatch> rows;  // Not empty.
  std::string file;
  int64_t first_row = 0;
  int64_t arrival = 0;  // Sorts as the batches stand in the input.
  bool is_text = false;
};

// Hands the input to several threads in batches of about a run's size, whatever sizes it comes in.
// Threads read different splits side by side where there are several. Thread-safe.
class BatchFeed {
 public:
  // `columns`, which may be null, are those that the rows will be given. Absent ones take room too.
  BatchFeed(RowSource& source, const Workspace& work, const arrow::Schema* columns);

  // It gets the count of rows so far, one call at a time.
  void OnProgress(std::function<void(int64_t)> tell) { tell_ = std::move(tell); }

  // Nothing at the end of the input, or once stopped.
  Result<std::optional<InputBatch>> Next();

  // For when one thread has failed, so that the others do not read on for nothing.
  void Stop();

 private:
  struct OpenSplit {
    InputSplit split;  // Its `first_row` advances.
    int64_t arrival = 0;
    std::deque<std::shared_ptr<arrow::RecordBatch>> unused;  // Read, but not handed out yet.
    bool can_join = true;
  };

  // Waits for a split that no other thread is reading.
  Result<std::optional<OpenSplit>> Claim();
  Result<std::shared_ptr<arrow::RecordBatch>> ReadSized(OpenSplit& open) const;

  RowSource& source_;
  int64_t run_bytes_;
  int64_t least_row_bytes_ = 0;
  arrow::MemoryPool* pool_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::deque<OpenSplit> idle_;
  int claimed_ = 0;
  bool foreign_split_open_ = false;
  int64_t splits_ = 0;
  int64_t rows_ = 0;
  std::function<void(int64_t)> tell_;
  bool source_ended_ = false;
  bool stopped_ = false;
};

}  // namespace weir
