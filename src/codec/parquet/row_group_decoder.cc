#include "codec/parquet/row_group_decoder.h"

#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <deque>

#include "base/forks.h"
#include "base/mutex.h"
#include "base/text.h"
#include "codec/parquet/pages/page_source.h"
#include "columns/spilled_chunks.h"
#include "memory/budget_pool.h"

namespace weir::pq {
namespace {

bool VariesInSize(const ColumnToRead& column) {
  return !arrow::is_fixed_width(*column.field->type());
}

// A reader decodes a given number of rows, and nothing in a file says what they will take: one
// small page can repeat a huge value a million times. So each step runs under a cap. If it hits
// that, the columns are decoded again up to where they were, and go on in smaller steps. The same
// way, Arrow takes over when our own decoder meets an unusual page.
class ColumnDecoder : public ChunkStream {
 public:
  ColumnDecoder(const ParquetSource& file, RowGroupPlan row_group,
                std::vector<ColumnToRead> columns, int64_t batch_bytes, Executor& executor)
      : file_(file),
        row_group_(row_group),
        columns_(std::move(columns)),
        batch_bytes_(batch_bytes),
        executor_(executor),
        varying_columns_(std::ranges::count_if(columns_, VariesInSize)),
        step_(row_group.batch_rows) {}

  Result<std::optional<Chunk>> Next() override {
    if (rows_done_ == row_group_.rows) {
      readers_.clear();
      return std::nullopt;
    }
    while (true) {
      const int64_t rows = std::min({step_, row_group_.rows - rows_done_,
                                     row_group_.batch_rows - (rows_done_ % row_group_.batch_rows)});
      hit_cap_ = false;
      Result<Chunk> chunk = Guarded([&]() -> Result<Chunk> {
        if (readers_.empty()) ARROW_RETURN_NOT_OK(OpenAndCatchUp());
        return Decode(rows, /*capped=*/rows > 1);
      });
      if (IsUnusualPage(chunk.status())) {
        needs_arrow_ = true;
        readers_.clear();
        continue;
      }
      if (!hit_cap_) {
        ARROW_RETURN_NOT_OK(chunk);
        Advance(*chunk);
        return std::move(*chunk);
      }
      readers_.clear();
      step_ = std::max<int64_t>(rows / 8, 1);
      // Starting over is then paid for by the rows that were read since the last time.
      careful_until_ = rows_done_ + (rows_done_ / 2);
    }
  }

 private:
  Status OpenAndCatchUp() {
    for (const ColumnToRead& column : columns_) {
      ColumnReader& reader = readers_.emplace_back();
      if (!needs_arrow_)
        ARROW_RETURN_NOT_OK(OpenUsualColumn(file_, row_group_.index, column).Value(&reader));
      if (!reader)
        ARROW_RETURN_NOT_OK(OpenWithArrow(file_, row_group_.index, column).Value(&reader));
      for (int64_t left = column.rows_before; left > 0; left -= step_) {
        const int64_t rows = std::min(left, step_);
        file_.decoder->set_batch_size(rows);
        ARROW_RETURN_NOT_OK(DecodeColumn(readers_.size() - 1, rows, /*capped=*/rows > 1));
      }
    }
    for (const auto& [rows, times] : history_) {
      for (int64_t i = 0; i < times; ++i) ARROW_RETURN_NOT_OK(Decode(rows, /*capped=*/false));
    }
    return Status::OK();
  }

  Result<Chunk> Decode(int64_t rows, bool capped) {
    constexpr int64_t kParallelValues = 4096;
    file_.decoder->set_batch_size(rows);
    Chunk chunk(columns_.size());
    const int threads = rows * std::ssize(chunk) < kParallelValues ? 1 : executor_.threads();
    ARROW_RETURN_NOT_OK(executor_.ParallelFor(chunk.size(), threads, [&](size_t i) {
      return DecodeColumn(i, rows, capped).Value(&chunk[i]);
    }));
    return chunk;
  }

  Result<ColumnPtr> DecodeColumn(size_t i, int64_t rows, bool capped) {
    const BlockSizeCap cap(capped ? CapFor(columns_[i]) : kUnlimitedMemory);
    Result<ColumnPtr> column = readers_[i](rows);
    if (cap.was_hit()) hit_cap_ = true;
    if (!column.status().IsOutOfMemory()) return column;
    return At("column " + columns_[i].field->name(), column.status());
  }

  // Arrow's buffers double as they grow, and it makes room for all that is left of a page.
  int64_t CapFor(const ColumnToRead& column) const {
    if (!VariesInSize(column)) return kUnlimitedMemory;
    const int64_t batches = row_group_.rows / row_group_.batch_rows;
    const int64_t usual = column.decoded_bytes / std::max<int64_t>(batches, 1);
    return (2 * (column.largest_block + usual + (batch_bytes_ / varying_columns_))) + (4 * kKiB);
  }

  void Advance(const Chunk& chunk) {
    const int64_t rows = RowCount(chunk);
    if (history_.empty() || history_.back().rows != rows) history_.push_back({rows, 0});
    ++history_.back().times;
    rows_done_ += rows;
    int64_t bytes = 1;
    for (const ColumnPtr& column : chunk) bytes += RangeBytes(*column, 0, rows);
    const int64_t fitting = std::max<int64_t>(rows * batch_bytes_ / bytes, 1);
    if (fitting < step_ / 3 * 2) {
      step_ = fitting;
    } else if (rows_done_ >= careful_until_ && fitting >= 2 * step_) {
      step_ = std::min(2 * step_, row_group_.batch_rows);
    }
  }

  struct Steps {
    int64_t rows;
    int64_t times;
  };

  ParquetSource file_;
  RowGroupPlan row_group_;
  std::vector<ColumnToRead> columns_;
  int64_t batch_bytes_;
  Executor& executor_;
  int64_t varying_columns_;
  std::vector<ColumnReader> readers_;
  bool needs_arrow_ = false;
  std::vector<Steps> history_;  // The steps so far, which are known to fit.
  int64_t rows_done_ = 0;
  int64_t step_;
  int64_t careful_until_ = 0;  // The step does not grow before this row.
  std::atomic<bool> hit_cap_ = false;
};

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

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

TypePtr Plain(const TypePtr& type);

arrow::FieldVector Plain(arrow::FieldVector fields) {
  for (auto& field : fields) field = field->WithType(Plain(field->type()));
  return fields;
}

TypePtr Plain(const TypePtr& type) {
  const arrow::FieldVector fields = Plain(type->fields());
  switch (type->id()) {
    case Type::DICTIONARY:
      return Plain(static_cast<const arrow::DictionaryType&>(*type).value_type());
    case Type::STRING_VIEW:
      return arrow::utf8();
    case Type::BINARY_VIEW:
      return arrow::binary();
    case Type::STRUCT:
      return arrow::struct_(fields);
    case Type::LIST:
      return arrow::list(fields[0]);
    case Type::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(
          fields[0], static_cast<const arrow::FixedSizeListType&>(*type).list_size());
    case Type::MAP:
      return std::make_shared<arrow::MapType>(fields[0]);
    default:
      return type;
  }
}

}  // namespace

std::unique_ptr<ChunkStream> DecodeColumns(const ParquetSource& file, RowGroupPlan row_group,
                                           std::vector<ColumnToRead> columns, int64_t batch_bytes,
                                           Executor& executor) {
  return std::make_unique<ColumnDecoder>(file, row_group, std::move(columns), batch_bytes,
                                         executor);
}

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
    Mutex& one_at_a_time = OnePerProcess([] { return std::make_unique<Mutex>(); });
    const MutexLock lock(one_at_a_time);
    Executor alone(1);
    ARROW_RETURN_NOT_OK(stage(alone));
  }
  return joined;
}

Result<bool> NotePlainTypes(const arrow::Schema& schema, parquet::FileMetaData& footer,
                            arrow::MemoryPool* pool) {
  constexpr const char* kNote = "ARROW:schema";
  // Parquet has no way to set a pair. The object itself is not const, and is the footer's own.
  const auto pairs = std::const_pointer_cast<arrow::KeyValueMetadata>(footer.key_value_metadata());
  if (pairs == nullptr || !pairs->Contains(kNote)) return false;
  const arrow::Schema plain(Plain(schema.fields()));
  if (plain.Equals(schema)) return false;
  ARROW_ASSIGN_OR_RAISE(const auto note, arrow::ipc::SerializeSchema(plain, pool));
  ARROW_RETURN_NOT_OK(pairs->Set(kNote, Base64Encode(std::string_view(*note))));
  return true;
}

}  // namespace weir::pq
