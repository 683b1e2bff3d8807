#include "format/parquet_staging.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/forks.h"
#include "spine/spilled_chunks.h"

namespace weir {
namespace {

// Some neighbouring columns, on disk.
struct Stripe {
  explicit Stripe(std::shared_ptr<Workspace> work) : chunks(std::move(work)) {}

  SpilledChunks chunks;
  size_t next = 0;
  Chunk current;
  int64_t rows_left = 0;  // Of `current`.
};

class JoinedStripes : public ChunkStream {
 public:
  std::deque<Stripe>& stripes() { return stripes_; }

  // The stripes' chunks end at the same rows, except where one has rows of unusual size.
  Result<std::optional<Chunk>> Next() override {
    for (Stripe& stripe : stripes_) {
      if (stripe.rows_left > 0) continue;
      if (stripe.next == stripe.chunks.size()) return std::nullopt;
      ARROW_ASSIGN_OR_RAISE(stripe.current, stripe.chunks.Read(stripe.next++));
      stripe.rows_left = RowCount(stripe.current);
    }
    const int64_t rows = std::ranges::min_element(stripes_, {}, &Stripe::rows_left)->rows_left;
    Chunk joined;
    for (Stripe& stripe : stripes_) {
      for (const ColumnPtr& column : stripe.current) {
        joined.push_back(column->Slice(column->length - stripe.rows_left, rows));
      }
      stripe.rows_left -= rows;
      if (stripe.rows_left == 0) stripe.current.clear();
    }
    return joined;
  }

 private:
  std::deque<Stripe> stripes_;
};

int64_t NeededBytes(const ColumnToRead& column) { return column.held_bytes + column.passing_bytes; }

Status Drain(ChunkStream& rows, Stripe& stripe) {
  return ForEachChunk(rows, [&](const Chunk& chunk) { return stripe.chunks.Append(chunk); });
}

}  // namespace

Result<std::unique_ptr<ChunkStream>> StageColumns(const ParquetSource& file, RowGroupPlan row_group,
                                                  const std::vector<ColumnToRead>& columns,
                                                  int64_t batch_bytes,
                                                  const std::shared_ptr<Workspace>& work) {
  const int64_t room = work->sizes().reader;
  const int64_t batches = std::max<int64_t>(row_group.rows / row_group.batch_rows, 1);
  auto joined = std::make_unique<JoinedStripes>();
  for (auto begin = columns.begin(), end = begin; begin != columns.end(); begin = end) {
    int64_t needed = 0;
    int64_t decoded = 0;
    for (; end != columns.end() && (end == begin || needed + NeededBytes(*end) <= room); ++end) {
      needed += NeededBytes(*end);
      decoded += end->decoded_bytes;
    }
    const int64_t stripe_bytes = std::min(decoded / batches, batch_bytes) +
                                 (batch_bytes * (end - begin) / std::ssize(columns));
    const auto stage = [&](Executor& executor) {
      return Drain(*DecodeColumns(file, row_group, {begin, end}, stripe_bytes, executor),
                   joined->stripes().emplace_back(work));
    };
    if (needed <= room) {
      ARROW_RETURN_NOT_OK(stage(work->executor()));
      continue;
    }
    // One column has pages that are larger than any task's share. The process decodes one such at a
    // time, and with no help, so that the lock's holder never waits for a thread that wants it.
    std::mutex& one_at_a_time = OnePerProcess([] { return std::make_unique<std::mutex>(); });
    const std::scoped_lock lock(one_at_a_time);
    Executor alone(1);
    ARROW_RETURN_NOT_OK(stage(alone));
  }
  return joined;
}

}  // namespace weir
