#include "scan/table_scan.h"

#include <arrow/record_batch.h>

#include <deque>
#include <limits>

#include "base/text.h"
#include "format/parquet_memory.h"
#include "memory/hand_over.h"
#include "scan/slice_reader.h"

namespace weir {
namespace {

Result<std::vector<std::string>> ChooseColumns(const TableSchema& schema,
                                               const ReadOptions& options) {
  std::vector<std::string> columns;
  if (options.meta_columns || schema.data->num_fields() == 0) {
    columns.assign(kMetaColumns.begin(), kMetaColumns.end());
  }
  for (const std::string& name :
       options.columns.empty() ? schema.data->field_names() : options.columns) {
    if (schema.stored->GetFieldIndex(name) < 0) {
      return InvalidInput("the table has no column ", Quoted(name), "; its columns are ",
                          Join(schema.data->field_names(), ", "));
    }
    if (std::ranges::count(columns, name) == 0) columns.push_back(name);
  }
  return columns;
}

class TableScan : public arrow::RecordBatchReader {
 public:
  TableScan(Context context, Snapshot snapshot, Projection projection,
            std::vector<FileSlice> slices, int64_t limit)
      : context_(std::move(context)),
        snapshot_(std::move(snapshot)),
        projection_(std::move(projection)),
        slices_(std::move(slices)),
        rows_left_(limit) {}

  std::shared_ptr<arrow::Schema> schema() const override { return projection_.payload(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    while (failure_.ok() && rows_left_ > 0 && ready_.empty() && HasMore()) {
      failure_ = Guarded([&] { return Advance(); });
    }
    if (!failure_.ok() || rows_left_ == 0 || ready_.empty()) return failure_ & Close();
    Chunk chunk = std::move(ready_.front());
    ready_.pop_front();
    if (context_.budget->scope() == BudgetScope::kLibrary) {
      for (ColumnPtr& column : chunk) column = HandOver(*column, *context_.budget);
    }
    const int64_t rows = RowCount(chunk);
    *batch = arrow::RecordBatch::Make(schema(), rows, std::move(chunk));
    if (rows > rows_left_) *batch = (*batch)->Slice(0, rows_left_);
    rows_left_ -= (*batch)->num_rows();
    return Status::OK();
  }

  Status Close() override {
    rows_left_ = 0;
    open_.clear();
    ready_.clear();
    lease_.reset();
    return Status::OK();
  }

 private:
  struct OpenSlice {
    const FileSlice* slice;
    std::unique_ptr<ChunkStream> stream;
    std::optional<Chunk> latest;
  };

  bool HasMore() const { return !open_.empty() || next_slice_ < slices_.size(); }

  // The footer of a base file has an entry for each column of each row group.
  int64_t SliceBytes() const {
    constexpr int64_t kBytesPerLeaf = 24 * kKiB;
    const int leaves = CountLeaves(arrow::StructType(snapshot_.schema.stored->fields()));
    return (context_.sizes().task / 4 * 3) + (leaves * kBytesPerLeaf);
  }

  // Takes one chunk from each open slice.
  Status Advance() {
    if (!lease_) {
      ARROW_ASSIGN_OR_RAISE(Lease lease, context_.work->Admit(slices_.size(), SliceBytes()));
      lease_.emplace(std::move(lease));
    }
    while (next_slice_ < slices_.size() && std::cmp_less(open_.size(), lease_->tasks())) {
      open_.push_back({.slice = &slices_[next_slice_++]});
    }
    ARROW_RETURN_NOT_OK(context_.executor->ParallelFor(open_.size(), [&](size_t i) {
      OpenSlice& open = open_[i];
      if (open.stream == nullptr) {
        ARROW_ASSIGN_OR_RAISE(open.stream,
                              ReadSlice(context_, snapshot_, *open.slice, projection_));
      }
      return open.stream->Next().Value(&open.latest);
    }));
    for (OpenSlice& open : open_) {
      if (open.latest) ready_.push_back(std::move(*open.latest));
    }
    std::erase_if(open_, [](const OpenSlice& open) { return !open.latest; });
    return Status::OK();
  }

  Context context_;
  Snapshot snapshot_;
  Projection projection_;
  std::vector<FileSlice> slices_;
  int64_t rows_left_;
  size_t next_slice_ = 0;
  std::optional<Lease> lease_;  // From the first batch to the last.
  std::vector<OpenSlice> open_;
  std::deque<Chunk> ready_;
  Status failure_;  // Sticks, so that a caller who reads on cannot take it for the end.
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ScanTable(Context context, Snapshot snapshot,
                                                            const ReadOptions& options) {
  const int64_t limit = options.limit.value_or(std::numeric_limits<int64_t>::max());
  if (limit < 0) return InvalidInput("the limit cannot be negative");
  ARROW_ASSIGN_OR_RAISE(const auto columns, ChooseColumns(snapshot.schema, options));
  ARROW_ASSIGN_OR_RAISE(auto slices, ListTable(context, snapshot));
  // With no logs nothing is merged, so the ordering columns need not even exist.
  if (std::ranges::all_of(slices, [](const FileSlice& slice) { return slice.logs.empty(); })) {
    snapshot.config.ordering.clear();
  }
  ARROW_ASSIGN_OR_RAISE(Projection projection, Projection::Make(snapshot, columns));
  return std::make_shared<TableScan>(std::move(context), std::move(snapshot), std::move(projection),
                                     std::move(slices), limit);
}

}  // namespace weir
