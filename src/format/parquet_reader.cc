#include "format/parquet_reader.h"

#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>

#include <array>
#include <numeric>

#include "format/parquet_memory.h"
#include "format/parquet_pages.h"
#include "format/parquet_plain_types.h"
#include "format/parquet_staging.h"
#include "storage/read_ahead.h"

namespace weir {
namespace {

using FileReader = parquet::arrow::FileReader;

// What Parquet holds for each leaf: of the schema in a reader, and of a column that is being read.
constexpr int64_t kLeafSchemaBytes = kKiB;
constexpr int64_t kLeafReaderBytes = 4 * kKiB;

int64_t StreamBufferBytes(const parquet::FileMetaData* metadata) {
  return metadata != nullptr && metadata->num_columns() > 64 ? 16 * kKiB : 64 * kKiB;
}

Result<std::unique_ptr<FileReader>> OpenReader(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                               std::shared_ptr<parquet::FileMetaData> metadata,
                                               arrow::MemoryPool* pool) {
  parquet::ReaderProperties properties(pool);
  properties.enable_buffered_stream();
  properties.set_buffer_size(StreamBufferBytes(metadata.get()));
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

// Parsing makes the column chunks of a footer ten times as large. The first megabytes may be a
// Bloom filter instead, which is only copied. 0 if it is no Parquet file.
Result<int64_t> GuessParsedFooterBytes(arrow::io::RandomAccessFile& file) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file.GetSize());
  struct {
    uint32_t length = 0;
    std::array<char, 4> magic{};
  } end;
  if (size >= 8) ARROW_RETURN_NOT_OK(file.ReadAt(size - 8, sizeof end, &end));
  const int64_t length = end.length;
  if (length > size || std::string_view(end.magic.data(), end.magic.size()) != "PAR1") return 0;
  return (2 * length) + (8 * std::max<int64_t>(length - (3 * kMiB), 0));
}

int64_t ParsedFooterBytes(const parquet::FileMetaData& metadata) {
  int64_t bytes = metadata.num_columns() *
                  ((metadata.num_row_groups() * kColumnChunkFooterBytes) + kLeafSchemaBytes);
  if (const auto& pairs = metadata.key_value_metadata()) {
    for (const std::string& value : pairs->values()) bytes += 2 * std::ssize(value);
  }
  return bytes;
}

void CollectLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) CollectLeaves(child, leaves);
}

// What a column chunk takes once decoded. Dictionary encoding hides it, unless the writer noted it.
int64_t DecodedBytes(const parquet::ColumnChunkMetaData& column,
                     const parquet::ColumnDescriptor& leaf) {
  int64_t text = column.total_uncompressed_size();
  if (column.type() != parquet::Type::BYTE_ARRAY) {
    const int width = leaf.logical_type()->is_decimal() ? 16 : std::max(leaf.type_length(), 8);
    return std::max(text, column.num_values() * width);
  }
  if (const auto sizes = column.size_statistics()) {
    text = sizes->unencoded_byte_array_data_bytes.value_or(text);
  }
  return text + (column.num_values() * 4);
}

}  // namespace

class ParquetFile::Reader : public arrow::RecordBatchReader {
 public:
  // `ahead` is null, or what `file` and `decoder` read through.
  Reader(ParquetFile file, ReadAhead* ahead, std::unique_ptr<FileReader> decoder,
         std::vector<int> row_groups, const arrow::Schema& wanted, int64_t batch_bytes)
      : file_(std::move(file)),
        ahead_(ahead),
        work_(*file_.work_),
        objects_(work_.budget()),
        decoder_(std::move(decoder)),
        row_groups_(std::move(row_groups)),
        batch_bytes_(batch_bytes) {
    arrow::FieldVector fields;
    for (const auto& field : decoder_->manifest().schema_fields) {
      if (wanted.GetAllFieldIndices(field.field->name()).empty()) continue;
      fields.push_back(field.field);
      CollectLeaves(field, columns_.emplace_back(field.field).leaves);
    }
    schema_ = arrow::schema(std::move(fields));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    while (rows_left_ <= 0) {
      if (next_row_group_ == row_groups_.size()) return Status::OK();
      ARROW_RETURN_NOT_OK(Guarded([&] { return StartRowGroup(row_groups_[next_row_group_++]); }));
    }
    Chunk columns;
    if (!columns_.empty()) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, chunks_->Next());
      columns = std::move(chunk).value_or(Chunk());
    }
    const int64_t rows = columns.empty() ? std::min(rows_left_, batch_rows_) : RowCount(columns);
    *batch = arrow::RecordBatch::Make(schema_, rows, std::move(columns));
    rows_left_ -= rows;
    if (rows_left_ == 0) {
      chunks_ = nullptr;
      extra_.reset();
      ARROW_RETURN_NOT_OK(FetchAhead({}));
    }
    return Status::OK();
  }

 private:
  Status StartRowGroup(int index) {
    const auto row_group = file_.metadata_->RowGroup(index);
    rows_left_ = row_group->num_rows();
    if (rows_left_ <= 0) return Status::OK();
    ARROW_RETURN_NOT_OK(objects_.Resize(file_.metadata_->num_columns() * kLeafSchemaBytes));
    ARROW_RETURN_NOT_OK(FetchAhead(RangesOf(*row_group)));
    ARROW_RETURN_NOT_OK(PlanColumns(*row_group, /*exactly=*/false));
    if (NeededBytes() > work_.sizes().reader) {
      ARROW_RETURN_NOT_OK(PlanColumns(*row_group, /*exactly=*/true));
    }
    batch_rows_ = BatchRows();
    const RowGroupPlan plan{.index = index, .rows = rows_left_, .batch_rows = batch_rows_};
    if (const int64_t excess = NeededBytes() - work_.sizes().reader; excess > 0) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Lease> extra, work_.budget().TryLease(excess));
      if (!extra) {
        return StageColumns(*decoder_, plan, columns_, batch_bytes_, file_.work_).Value(&chunks_);
      }
      extra_.emplace(std::move(*extra));
    }
    chunks_ = DecodeColumns(*decoder_, plan, columns_, batch_bytes_, work_.executor());
    return Status::OK();
  }

  std::vector<arrow::io::ReadRange> RangesOf(const parquet::RowGroupMetaData& row_group) const {
    std::vector<arrow::io::ReadRange> ranges;
    if (ahead_ == nullptr) return ranges;
    for (const ColumnPlan& column : columns_) {
      for (const int leaf : column.leaves) ranges.push_back(RangeOf(*row_group.ColumnChunk(leaf)));
    }
    return ranges;
  }

  // All of it if there is room, since pages that must be measured would be fetched twice.
  Status FetchAhead(std::vector<arrow::io::ReadRange> ranges) {
    if (ahead_ == nullptr) return Status::OK();
    fetched_.reset();
    int64_t room = work_.sizes().fetch;
    int64_t bytes = 0;
    for (const auto& range : ranges) bytes += range.length;
    if (bytes > room) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Lease> more, work_.budget().TryLease(bytes - room));
      if (more) {
        fetched_.emplace(std::move(*more));
        room = bytes;
      }
    }
    return ahead_->Plan(std::move(ranges), room);
  }

  Status PlanColumns(const parquet::RowGroupMetaData& row_group, bool exactly) {
    for (ColumnPlan& column : columns_) {
      column.decoded_bytes = column.held_bytes = column.passing_bytes = column.largest_block = 0;
      for (const int leaf : column.leaves) {
        const auto chunk = row_group.ColumnChunk(leaf);
        PageSizes pages = BoundPages(*chunk);
        const int64_t buffer = std::min(pages.stored, StreamBufferBytes(file_.metadata_.get()));
        if (exactly) {
          ARROW_ASSIGN_OR_RAISE(pages, MeasurePages(*file_.file_, *chunk));
          ARROW_RETURN_NOT_OK(CheckFits(column, pages));
        }
        const bool is_text = chunk->type() == parquet::Type::BYTE_ARRAY;
        column.decoded_bytes += DecodedBytes(*chunk, *row_group.schema()->Column(leaf));
        column.held_bytes += pages.unpacked + pages.dictionary + buffer + kLeafReaderBytes;
        column.passing_bytes =
            std::max(column.passing_bytes, pages.stored + (is_text ? pages.unpacked : 0));
        // Delta encodings take four bytes for each value of a page.
        column.largest_block = std::max({column.largest_block, pages.stored, pages.unpacked,
                                         pages.dictionary, 4 * pages.values, 32 * kKiB});
      }
    }
    return Status::OK();
  }

  Status CheckFits(const ColumnPlan& column, const PageSizes& pages) const {
    const int64_t needed = pages.unpacked + std::max(pages.stored, pages.dictionary);
    if (needed <= work_.budget().workable_bytes()) return Status::OK();
    return work_.budget().TooLarge(
        Concat("a page of ", ByteSize(pages.unpacked), " in column ", column.field->name()),
        needed);
  }

  int64_t NeededBytes() const {
    int64_t held = 0;
    int64_t all_passing = 0;
    int64_t most_passing = 0;
    for (const ColumnPlan& column : columns_) {
      held += column.held_bytes;
      all_passing += column.passing_bytes;
      most_passing = std::max(most_passing, column.passing_bytes);
    }
    return held + std::min(all_passing, most_passing * work_.executor().threads());
  }

  // By the average row, and even, so that the last batch is not tiny.
  int64_t BatchRows() const {
    int64_t bytes = 0;
    for (const ColumnPlan& column : columns_) bytes += column.decoded_bytes;
    const int64_t row_bytes = std::max(bytes / rows_left_, kRowOverheadBytes);
    const int64_t most_rows = std::max<int64_t>(batch_bytes_ / row_bytes, 1);
    return arrow::bit_util::CeilDiv(rows_left_, arrow::bit_util::CeilDiv(rows_left_, most_rows));
  }

  ParquetFile file_;
  ReadAhead* ahead_;
  Workspace& work_;
  Reservation objects_;
  std::unique_ptr<FileReader> decoder_;
  std::vector<int> row_groups_;
  int64_t batch_bytes_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<ColumnPlan> columns_;
  size_t next_row_group_ = 0;
  // Of the current row group.
  std::optional<Lease> extra_;    // For pages beyond a reader's share.
  std::optional<Lease> fetched_;  // For what is fetched ahead beyond its share.
  std::unique_ptr<ChunkStream> chunks_;
  int64_t rows_left_ = 0;
  int64_t batch_rows_ = 0;
};

Result<ParquetFile> ParquetFile::Open(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                      std::shared_ptr<Workspace> work, Executor* fetcher) {
  ParquetFile opened;
  opened.fetcher_ = fetcher;
  opened.footer_memory_ = std::make_shared<Reservation>(work->budget());
  ARROW_ASSIGN_OR_RAISE(const int64_t guess, GuessParsedFooterBytes(*file));
  ARROW_RETURN_NOT_OK(At("its footer", opened.footer_memory_->Resize(guess)));
  arrow::MemoryPool* pool = work->pool();
  ARROW_ASSIGN_OR_RAISE(auto reader, OpenReader(file, nullptr, pool));
  opened.work_ = std::move(work);
  opened.file_ = std::move(file);
  opened.metadata_ = reader->parquet_reader()->metadata();
  ARROW_RETURN_NOT_OK(
      At("its footer", opened.footer_memory_->Resize(ParsedFooterBytes(*opened.metadata_))));
  ARROW_RETURN_NOT_OK(reader->GetSchema(&opened.schema_));
  ARROW_ASSIGN_OR_RAISE(const bool changed,
                        NotePlainTypes(*opened.schema_, *opened.metadata_, pool));
  if (changed) {
    ARROW_ASSIGN_OR_RAISE(reader, OpenReader(opened.file_, opened.metadata_, pool));
    ARROW_RETURN_NOT_OK(reader->GetSchema(&opened.schema_));
  }
  // Arrow copies the footer's pairs into the schema, a Bloom filter among them.
  opened.schema_ = opened.schema_->RemoveMetadata();
  return opened;
}

std::vector<int> ParquetFile::AllRowGroups() const {
  std::vector<int> row_groups(metadata_->num_row_groups());
  std::iota(row_groups.begin(), row_groups.end(), 0);
  return row_groups;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ParquetFile::Read(std::vector<int> row_groups,
                                                                    const arrow::Schema& wanted,
                                                                    int64_t batch_bytes) const {
  ParquetFile source = *this;
  std::shared_ptr<ReadAhead> ahead;
  if (fetcher_ != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->GetSize());
    source.file_ = ahead = std::make_shared<ReadAhead>(file_, size, *fetcher_);
  }
  ARROW_ASSIGN_OR_RAISE(auto decoder, OpenReader(source.file_, metadata_, work_->pool()));
  return std::make_shared<Reader>(std::move(source), ahead.get(), std::move(decoder),
                                  std::move(row_groups), wanted, batch_bytes);
}

}  // namespace weir
