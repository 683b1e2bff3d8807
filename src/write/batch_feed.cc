#include "write/batch_feed.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>

#include <algorithm>

#include "spine/row_bytes.h"
#include "write/input_names.h"

namespace weir {
namespace {

constexpr size_t kMaxJoinedBatches = 4096;
constexpr int kArrivalBitsPerSplit = 32;

// What the batch's first rows will take.
int64_t BytesOf(const arrow::RecordBatch& batch, int64_t rows, int64_t least_row_bytes) {
  int64_t bytes = 0;
  for (const ColumnPtr& column : batch.column_data()) bytes += RangeBytes(*column, 0, rows);
  return std::max(bytes, rows * least_row_bytes);
}

// How many of its first rows make about `wanted` bytes, by their real sizes; and their bytes.
std::pair<int64_t, int64_t> LeadingRows(const arrow::RecordBatch& batch, int64_t wanted,
                                        int64_t least_row_bytes) {
  const int64_t most_bytes = wanted + (wanted / 4);
  int64_t rows = std::min(batch.num_rows(), (most_bytes / least_row_bytes) + 1);
  int64_t bytes = BytesOf(batch, rows, least_row_bytes);
  while (rows > 1 && bytes > most_bytes) {
    rows = arrow::bit_util::CeilDiv(rows, arrow::bit_util::CeilDiv(bytes, wanted));
    bytes = BytesOf(batch, rows, least_row_bytes);
  }
  return {rows, bytes};
}

}  // namespace

BatchFeed::BatchFeed(RowSource& source, const Workspace& work, const InputExpectation& expected)
    : source_(source), expected_(expected), run_bytes_(work.sizes().run), pool_(work.pool()) {
  // Columns that the input lacks will take room too.
  if (expected.columns) least_row_bytes_ = LeastRowBytes(expected.columns->fields());
  least_row_bytes_ = std::max(least_row_bytes_, kRowOverheadBytes);
}

Result<std::optional<InputBatch>> BatchFeed::Next() {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<OpenSplit> open, Claim());
    if (!open) return std::nullopt;
    auto rows = Guarded([&] { return ReadSized(*open); });

    const std::scoped_lock lock(mutex_);
    --claimed_;
    returned_.notify_all();
    if (open->split.origins == nullptr) {
      if (rows.ok() && *rows != nullptr) rows = Guarded([&] { return Renamed(*rows); });
      rows = InInputFile(open->split.name, std::move(rows));
    }
    if (!rows.ok()) Fail(rows.status(), open->arrival);
    ARROW_RETURN_NOT_OK(rows);
    if (*rows == nullptr) {
      if (open->split.has_foreign_batches) foreign_split_open_ = false;
      continue;
    }
    InputBatch batch{*rows, open->split.name, open->split.first_row, open->arrival++,
                     open->split.origins};
    open->split.first_row += batch.rows->num_rows();
    idle_.push_back(std::move(*open));
    rows_ += batch.rows->num_rows();
    if (tell_) tell_(rows_);
    return batch;
  }
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchFeed::Renamed(
    std::shared_ptr<arrow::RecordBatch> rows) {
  const auto schema = WithTableNames(rows->schema(), expected_, remarks_);
  if (schema == rows->schema()) return rows;
  arrow::ArrayVector columns = rows->columns();
  for (int i = 0; i < schema->num_fields(); ++i) {
    if (schema->field(i)->type() == rows->schema()->field(i)->type()) continue;
    ARROW_ASSIGN_OR_RAISE(columns[i], columns[i]->View(schema->field(i)->type()));
  }
  return arrow::RecordBatch::Make(schema, rows->num_rows(), std::move(columns));
}

void BatchFeed::Stop(const Status& failure, int64_t arrival) {
  const std::scoped_lock lock(mutex_);
  Fail(failure, arrival);
}

void BatchFeed::Fail(const Status& failure, int64_t arrival) {
  if (failure_.ok() || arrival < failed_arrival_) {
    failure_ = failure;
    failed_arrival_ = arrival;
  }
  returned_.notify_all();
}

Result<std::optional<BatchFeed::OpenSplit>> BatchFeed::Claim() {
  std::unique_lock lock(mutex_);
  while (failure_.ok()) {
    if (!idle_.empty()) {
      OpenSplit open = std::move(idle_.front());
      idle_.pop_front();
      ++claimed_;
      return open;
    }
    if (!source_ended_ && !foreign_split_open_) {
      ARROW_ASSIGN_OR_RAISE(std::optional<InputSplit> split, source_.NextSplit());
      source_ended_ = !split;
      foreign_split_open_ = split && split->has_foreign_batches;
      if (split) idle_.push_back({std::move(*split), splits_++ << kArrivalBitsPerSplit});
    } else if (claimed_ > 0) {
      returned_.wait(lock);
    } else {
      break;
    }
  }
  return std::nullopt;
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchFeed::ReadSized(OpenSplit& open) const {
  arrow::RecordBatchVector parts;
  const size_t most_parts = open.can_join ? kMaxJoinedBatches : 1;
  for (int64_t bytes = 0; bytes < run_bytes_ / 8 && parts.size() < most_parts;) {
    std::shared_ptr<arrow::RecordBatch> batch;
    if (!open.unused.empty()) {
      batch = std::move(open.unused.front());
      open.unused.pop_front();
    } else if (open.split.batches != nullptr) {
      ARROW_RETURN_NOT_OK(open.split.batches->ReadNext(&batch));
    }
    if (batch == nullptr) {
      open.split.batches = nullptr;
      break;
    }
    if (batch->num_rows() == 0) continue;
    const auto [rows, size] = LeadingRows(*batch, run_bytes_, least_row_bytes_);
    // A large batch is not worth a copy, and a producer may change its columns on the way.
    if (!parts.empty() &&
        (size > run_bytes_ / 2 || !batch->schema()->Equals(*parts[0]->schema()))) {
      open.unused.push_front(std::move(batch));
      break;
    }
    if (rows < batch->num_rows()) {
      open.unused.push_front(batch->Slice(rows));
      batch = batch->Slice(0, rows);
    }
    parts.push_back(std::move(batch));
    bytes += size;
  }
  if (parts.size() > 1) {
    auto joined = arrow::ConcatenateRecordBatches(parts, pool_);
    if (joined.ok() || joined.status().IsOutOfMemory()) return joined;
    // Arrow cannot join dictionaries that hold a null, or that outgrow their index type.
    open.can_join = false;
    open.unused.insert(open.unused.begin(), parts.begin() + 1, parts.end());
  }
  return parts.empty() ? nullptr : parts[0];
}

}  // namespace weir
