#include "format/parquet_reader.h"

#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>

#include <numeric>

namespace weir {
namespace {

using FileReader = parquet::arrow::FileReader;

Result<std::unique_ptr<FileReader>> OpenReader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                               std::shared_ptr<parquet::FileMetaData> metadata,
                                               arrow::MemoryPool* pool) {
  parquet::ReaderProperties properties(pool);
  properties.enable_buffered_stream();
  properties.set_buffer_size(64 << 10);
  properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties arrow_properties;
  arrow_properties.set_pre_buffer(false);
  arrow_properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return Guarded([&] {
    return FileReader::Make(
        pool, parquet::ParquetFileReader::Open(std::move(file), properties, std::move(metadata)),
        arrow_properties);
  });
}

void CollectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) CollectLeaves(child, leaves);
}

// What a column chunk takes once decoded. Dictionary encoding hides it, unless the writer noted it.
int64_t DecodedBytes(const parquet::ColumnChunkMetaData& column) {
  int64_t text = column.total_uncompressed_size();
  if (column.type() != parquet::Type::BYTE_ARRAY) return std::max(text, column.num_values() * 8);
  if (const auto sizes = column.size_statistics()) {
    text = sizes->unencoded_byte_array_data_bytes.value_or(text);
  }
  return text + (column.num_values() * 4);
}

class ColumnParallelReader : public arrow::RecordBatchReader {
 public:
  ColumnParallelReader(std::unique_ptr<FileReader> file, std::vector<int> row_groups,
                       const arrow::Schema& wanted, int64_t batch_bytes, Executor& executor)
      : file_(std::move(file)),
        row_groups_(std::move(row_groups)),
        batch_bytes_(batch_bytes),
        executor_(executor) {
    arrow::FieldVector fields;
    for (const auto& field : file_->manifest().schema_fields) {
      if (wanted.GetAllFieldIndices(field.field->name()).empty()) continue;
      fields.push_back(field.field);
      CollectLeaves(field, leaves_.emplace_back());
    }
    schema_ = arrow::schema(std::move(fields));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    while (rows_left_ <= 0) {
      columns_.clear();
      if (next_row_group_ == row_groups_.size()) return Status::OK();
      ARROW_RETURN_NOT_OK(Guarded([&] { return StartRowGroup(row_groups_[next_row_group_++]); }));
    }
    const int64_t rows = std::min(rows_left_, batch_rows_);
    arrow::ArrayDataVector arrays(columns_.size());
    ARROW_RETURN_NOT_OK(executor_.ParallelFor(columns_.size(), [&](size_t i) {
      ARROW_ASSIGN_OR_RAISE(const auto column, columns_[i]->Next());
      if (column == nullptr || column->num_rows() != rows) {
        return Status::IOError("column ", schema_->field(static_cast<int>(i))->name(),
                               " does not have the rows that the footer gives");
      }
      arrays[i] = column->column_data(0);
      return Status::OK();
    }));
    rows_left_ -= rows;
    *batch = arrow::RecordBatch::Make(schema_, rows, std::move(arrays));
    return Status::OK();
  }

 private:
  Status StartRowGroup(int index) {
    constexpr int64_t kMaxBatchRows = 1 << 18;
    const auto row_group = file_->parquet_reader()->metadata()->RowGroup(index);
    rows_left_ = row_group->num_rows();
    if (rows_left_ <= 0) return Status::OK();
    int64_t bytes = 0;
    for (const std::vector<int>& leaves : leaves_) {
      for (const int leaf : leaves) bytes += DecodedBytes(*row_group->ColumnChunk(leaf));
    }
    const int64_t row_bytes = std::max<int64_t>(bytes / rows_left_, 1);
    const int64_t most_rows = std::clamp<int64_t>(batch_bytes_ / row_bytes, 1, kMaxBatchRows);
    const int64_t batches = arrow::bit_util::CeilDiv(rows_left_, most_rows);
    batch_rows_ = arrow::bit_util::CeilDiv(rows_left_, batches);
    file_->set_batch_size(batch_rows_);
    for (const std::vector<int>& leaves : leaves_) {
      ARROW_ASSIGN_OR_RAISE(columns_.emplace_back(), file_->GetRecordBatchReader({index}, leaves));
    }
    return Status::OK();
  }

  std::unique_ptr<FileReader> file_;
  std::vector<int> row_groups_;
  int64_t batch_bytes_;
  Executor& executor_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::vector<int>> leaves_;  // Of each top-level column.
  std::vector<std::unique_ptr<arrow::RecordBatchReader>> columns_;
  size_t next_row_group_ = 0;
  int64_t rows_left_ = 0;
  int64_t batch_rows_ = 0;
};

}  // namespace

Result<ParquetFile> ParquetFile::Open(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                      arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const auto reader, OpenReader(file, nullptr, pool));
  ParquetFile opened;
  opened.file_ = std::move(file);
  opened.metadata_ = reader->parquet_reader()->metadata();
  opened.pool_ = pool;
  ARROW_RETURN_NOT_OK(reader->GetSchema(&opened.schema_));
  return opened;
}

std::vector<int> ParquetFile::AllRowGroups() const {
  std::vector<int> row_groups(metadata_->num_row_groups());
  std::iota(row_groups.begin(), row_groups.end(), 0);
  return row_groups;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ParquetFile::Read(std::vector<int> row_groups,
                                                                    const arrow::Schema& wanted,
                                                                    int64_t batch_bytes,
                                                                    Executor& executor) const {
  ARROW_ASSIGN_OR_RAISE(auto reader, OpenReader(file_, metadata_, pool_));
  return std::make_shared<ColumnParallelReader>(std::move(reader), std::move(row_groups), wanted,
                                                batch_bytes, executor);
}

}  // namespace weir
