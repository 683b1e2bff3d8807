#include "write/batch_feed.h"

#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>

#include "spine/spine.h"

namespace weir {
namespace {

constexpr int64_t kMaxBatchRows = 1 << 18;
constexpr int64_t kMinBatchBytes = kRunBytes / 8;
constexpr size_t kMaxJoinedBatches = 4096;
constexpr int kArrivalBitsPerSplit = 32;

int64_t BytesOf(const arrow::RecordBatch& batch) {
  // The exact count is not there for every type.
  return arrow::util::ReferencedBufferSize(batch).ValueOrElse(
      [&] { return arrow::util::TotalBufferSize(batch); });
}

}  // namespace

Result<std::optional<InputBatch>> BatchFeed::Next() {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<OpenSplit> open, Claim());
    if (!open) return std::nullopt;
    const auto rows = InInputFile(open->split.name, Guarded([&] { return ReadSized(*open); }));

    const std::scoped_lock lock(mutex_);
    --claimed_;
    returned_.notify_all();
    ARROW_RETURN_NOT_OK(rows);
    if (*rows == nullptr) continue;
    InputBatch batch{*rows, open->split.name, open->split.first_row, open->arrival++};
    open->split.first_row += batch.rows->num_rows();
    idle_.push_back(std::move(*open));
    return batch;
  }
}

void BatchFeed::Stop() {
  const std::scoped_lock lock(mutex_);
  stopped_ = true;
  returned_.notify_all();
}

Result<std::optional<BatchFeed::OpenSplit>> BatchFeed::Claim() {
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (!idle_.empty()) {
      OpenSplit open = std::move(idle_.front());
      idle_.pop_front();
      ++claimed_;
      return open;
    }
    if (!source_ended_) {
      ARROW_ASSIGN_OR_RAISE(std::optional<InputSplit> split, source_.NextSplit());
      source_ended_ = !split;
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
  for (int64_t bytes = 0; bytes < kMinBatchBytes && parts.size() < most_parts;) {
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
    const int64_t rows = batch->num_rows();
    if (rows == 0) continue;
    const int64_t size = BytesOf(*batch);
    const int64_t pieces = std::max(size / kRunBytes, rows / kMaxBatchRows);
    if (pieces > 1 && rows > 1) {
      const int64_t taken = arrow::bit_util::CeilDiv(rows, pieces);
      parts.push_back(batch->Slice(0, taken));
      open.unused.push_front(batch->Slice(taken));
      break;
    }
    parts.push_back(std::move(batch));
    bytes += size;
  }
  if (parts.size() > 1) {
    auto joined = arrow::ConcatenateRecordBatches(parts, pool_);
    if (joined.ok()) return joined;
    // Arrow cannot join dictionaries that hold a null, or that outgrow their index type.
    open.can_join = false;
    open.unused.insert(open.unused.begin(), parts.begin() + 1, parts.end());
  }
  return parts.empty() ? nullptr : parts[0];
}

}  // namespace weir
