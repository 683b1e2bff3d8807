#include "codec/parquet/reader.h"

#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/size_statistics.h>

#include <array>
#include <numeric>

#include "base/hash.h"
#include "base/varint.h"
#include "codec/parquet/memory.h"
#include "codec/parquet/page_sizes.h"
#include "codec/parquet/row_group_decoder.h"
#include "storage/read_ahead.h"

namespace weir::pq {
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

// The range is empty if it is no Parquet file.
Result<arrow::io::ReadRange> FindFooter(arrow::io::RandomAccessFile& file) {
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file.GetSize());
  struct {
    uint32_t length = 0;
    std::array<char, 4> magic{};
  } end;
  if (size >= 8) ARROW_RETURN_NOT_OK(file.ReadAt(size - 8, sizeof end, &end));
  const int64_t length = end.length;
  if (length > size - 8 || std::string_view(end.magic.data(), end.magic.size()) != "PAR1")
    return arrow::io::ReadRange{0, 0};
  return arrow::io::ReadRange{size - 8 - length, length};
}

// Parsing makes the column chunks of a footer ten times as large. The first megabytes may be a
// Bloom filter instead, which is only copied.
int64_t GuessParsedFooterBytes(int64_t length) {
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
  // The wrappers that the file is read through. Any may be null.
  struct Layers {
    ReadAhead* ahead = nullptr;
    CutFile* cut = nullptr;
    HeaderCheckingFile* checked = nullptr;
  };

  Reader(ParquetFile file, Layers layers, std::unique_ptr<FileReader> decoder,
         std::vector<RowSpan> spans, const arrow::Schema& wanted, int64_t batch_bytes)
      : file_(std::move(file)),
        layers_(layers),
        work_(*file_.work_),
        objects_(work_.budget()),
        decoder_(std::move(decoder)),
        spans_(std::move(spans)),
        batch_bytes_(batch_bytes) {
    arrow::FieldVector fields;
    for (const auto& field : decoder_->manifest().schema_fields) {
      if (wanted.GetAllFieldIndices(field.field->name()).empty()) continue;
      fields.push_back(field.field);
      CollectLeaves(field, columns_.emplace_back(field.field).leaves);
      for (const int leaf : columns_.back().leaves) {
        is_int96_.push_back(file_.metadata_->schema()->Column(leaf)->physical_type() ==
                            parquet::Type::INT96);
      }
    }
    schema_ = arrow::schema(std::move(fields));
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    while (rows_left_ <= 0) {
      if (next_span_ == spans_.size()) return Status::OK();
      ARROW_RETURN_NOT_OK(Guarded([&] { return StartSpan(spans_[next_span_++]); }));
    }
    Chunk columns;
    if (!columns_.empty()) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, chunks_->Next());
      columns = std::move(chunk).value_or(Chunk());
    }
    const int64_t rows = columns.empty() ? std::min(rows_left_, batch_rows_) : RowCount(columns);
    const auto stored = arrow::RecordBatch::Make(schema_, rows, std::move(columns));
    ARROW_ASSIGN_OR_RAISE(*batch, file_.calendar_.Rebase(*stored, is_int96_, work_.pool()));
    rows_left_ -= rows;
    if (rows_left_ == 0) {
      chunks_ = nullptr;
      extra_.reset();
      ARROW_RETURN_NOT_OK(FetchAhead({}));
    }
    return Status::OK();
  }

 private:
  Status StartSpan(const RowSpan& span) {
    const int index = span.row_group;
    const auto row_group = file_.metadata_->RowGroup(index);
    CutTo(span, row_group->num_rows());
    if (rows_left_ <= 0) return Status::OK();
    ARROW_RETURN_NOT_OK(objects_.Resize(file_.metadata_->num_columns() * kLeafSchemaBytes));
    ARROW_RETURN_NOT_OK(FetchAhead(RangesOf(*row_group)));
    if (layers_.checked != nullptr) layers_.checked->Watch(PageRunsOf(*row_group));
    ARROW_RETURN_NOT_OK(PlanColumns(*row_group, /*exactly=*/false));
    if (NeededBytes() > work_.sizes().reader) {
      ARROW_RETURN_NOT_OK(PlanColumns(*row_group, /*exactly=*/true));
    }
    batch_rows_ = BatchRows();
    const ParquetSource source{decoder_.get(), file_.file_,
                               StreamBufferBytes(file_.metadata_.get()), work_.pool()};
    const RowGroupPlan plan{.index = index, .rows = rows_left_, .batch_rows = batch_rows_};
    if (const int64_t excess = NeededBytes() - work_.sizes().reader; excess > 0) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Lease> extra, work_.budget().TryLease(excess));
      if (!extra) {
        return StageColumns(source, plan, columns_, batch_bytes_, file_.work_).Value(&chunks_);
      }
      extra_.emplace(std::move(*extra));
    }
    chunks_ = DecodeColumns(source, plan, columns_, batch_bytes_, work_.executor());
    return Status::OK();
  }

  void CutTo(const RowSpan& span, int64_t all_rows) {
    std::vector<int> leaves;
    for (const ColumnToRead& column : columns_)
      std::ranges::copy(column.leaves, std::back_inserter(leaves));
    const bool may_cut = span.rows != all_rows && leaves.size() == columns_.size();
    if (may_cut) OrThrow(file_.VerifyPageIndex());
    cuts_ =
        may_cut ? CutChunks(*file_.file_, file_.metadata_, span, leaves) : std::vector<ChunkCut>();
    if (layers_.cut != nullptr) layers_.cut->Cut(cuts_);
    for (size_t i = 0; i < columns_.size(); ++i)
      columns_[i].rows_before = cuts_.empty() ? 0 : cuts_[i].rows_before;
    rows_left_ = cuts_.empty() ? all_rows : span.rows;
    if (!cuts_.empty() || span.rows == all_rows) return;
    while (next_span_ < spans_.size() && spans_[next_span_].row_group == span.row_group)
      ++next_span_;
  }

  std::vector<arrow::io::ReadRange> RangesOf(const parquet::RowGroupMetaData& row_group) const {
    std::vector<arrow::io::ReadRange> ranges;
    for (const ChunkCut& cut : cuts_) {
      if (cut.dictionary.length > 0) ranges.push_back(cut.dictionary);
      ranges.push_back(cut.pages);
    }
    return layers_.ahead == nullptr || !cuts_.empty() ? ranges : PageRunsOf(row_group);
  }

  // Where the decoders see runs of pages: a cut chunk's come right after its dictionary.
  std::vector<arrow::io::ReadRange> PageRunsOf(const parquet::RowGroupMetaData& row_group) const {
    std::vector<arrow::io::ReadRange> ranges;
    ranges.reserve(cuts_.size());
    for (const ChunkCut& cut : cuts_)
      ranges.push_back({cut.whole.offset, cut.dictionary.length + cut.pages.length});
    if (!cuts_.empty()) return ranges;
    for (const ColumnToRead& column : columns_) {
      for (const int leaf : column.leaves) ranges.push_back(RangeOf(*row_group.ColumnChunk(leaf)));
    }
    return ranges;
  }

  // Fetches all ranges if there is room, since pages that must be measured would be fetched twice.
  Status FetchAhead(std::vector<arrow::io::ReadRange> ranges) {
    if (layers_.ahead == nullptr) return Status::OK();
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
    return layers_.ahead->Plan(std::move(ranges), room);
  }

  Status PlanColumns(const parquet::RowGroupMetaData& row_group, bool exactly) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      ColumnToRead& column = columns_[i];
      const int64_t kept_bytes =
          cuts_.empty() ? INT64_MAX : cuts_[i].dictionary.length + cuts_[i].pages.length;
      column.decoded_bytes = column.held_bytes = column.passing_bytes = column.largest_block = 0;
      for (const int leaf : column.leaves) {
        const auto chunk = row_group.ColumnChunk(leaf);
        PageSizes pages = BoundPages(*chunk);
        const int64_t buffer = std::min(pages.stored, StreamBufferBytes(file_.metadata_.get()));
        if (exactly) {
          ARROW_ASSIGN_OR_RAISE(pages, MeasurePages(*file_.file_, *chunk, kept_bytes));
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
      if (!cuts_.empty())
        column.decoded_bytes =
            arrow::bit_util::CeilDiv(column.decoded_bytes, row_group.num_rows()) * rows_left_;
    }
    return Status::OK();
  }

  Status CheckFits(const ColumnToRead& column, const PageSizes& pages) const {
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
    for (const ColumnToRead& column : columns_) {
      held += column.held_bytes;
      all_passing += column.passing_bytes;
      most_passing = std::max(most_passing, column.passing_bytes);
    }
    return held + std::min(all_passing, most_passing * work_.executor().threads());
  }

  // By the average row, and even, so that the last batch is not tiny.
  int64_t BatchRows() const {
    int64_t bytes = 0;
    for (const ColumnToRead& column : columns_) bytes += column.decoded_bytes;
    const int64_t row_bytes = std::max(bytes / rows_left_, kRowOverheadBytes);
    const int64_t most_rows = std::max<int64_t>(batch_bytes_ / row_bytes, 1);
    return arrow::bit_util::CeilDiv(rows_left_, arrow::bit_util::CeilDiv(rows_left_, most_rows));
  }

  ParquetFile file_;
  Layers layers_;
  Workspace& work_;
  Reservation objects_;
  std::unique_ptr<FileReader> decoder_;
  std::vector<RowSpan> spans_;
  int64_t batch_bytes_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<ColumnToRead> columns_;
  std::vector<bool> is_int96_;  // By leaf of the wanted columns.
  size_t next_span_ = 0;
  // Of the current span.
  std::vector<ChunkCut> cuts_;    // By column, unless it is a whole row group.
  std::optional<Lease> extra_;    // For pages beyond a reader's share.
  std::optional<Lease> fetched_;  // For what is fetched ahead beyond a reader's share.
  std::unique_ptr<ChunkStream> chunks_;
  int64_t rows_left_ = 0;
  int64_t batch_rows_ = 0;
};

Result<ParquetFile> ParquetFile::Open(std::shared_ptr<arrow::io::RandomAccessFile> file,
                                      std::shared_ptr<Workspace> work, Executor* fetcher) {
  ParquetFile opened;
  opened.fetcher_ = fetcher;
  opened.footer_memory_ = std::make_shared<Reservation>(work->budget());
  arrow::MemoryPool* pool = work->pool();
  opened.work_ = std::move(work);
  opened.file_ = std::move(file);
  ARROW_RETURN_NOT_OK(opened.ReadFooter());
  ARROW_ASSIGN_OR_RAISE(auto reader, OpenReader(opened.file_, opened.metadata_, pool));
  opened.metadata_ = reader->parquet_reader()->metadata();
  opened.calendar_ = SparkCalendar(opened.metadata_->key_value_metadata().get());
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

Status ParquetFile::ReadFooter() {
  ARROW_ASSIGN_OR_RAISE(const arrow::io::ReadRange place, FindFooter(*file_));
  if (place.length == 0) return Status::OK();
  const auto read_end = [&](int64_t bytes) -> Result<std::shared_ptr<arrow::Buffer>> {
    ARROW_RETURN_NOT_OK(At("its footer", footer_memory_->Resize(GuessParsedFooterBytes(bytes))));
    return file_->ReadAt(place.offset + place.length - bytes, bytes);
  };
  // Only in a file of a thousand columns does more than this follow the checksums.
  constexpr int64_t kUsualEndBytes = 4 * kKiB;
  ARROW_ASSIGN_OR_RAISE(auto end, read_end(std::min(place.length, kUsualEndBytes)));
  std::optional<FooterChecksums> found = FindChecksums(std::string_view(*end), place);
  if (!found && end->size() < place.length) {
    ARROW_ASSIGN_OR_RAISE(end, read_end(place.length));
    found = FindChecksums(std::string_view(*end), place);
  }
  std::string_view footer(*end);
  std::string joined;
  if (found) {
    checksums_ = std::make_shared<Checksums>(*found);
    ARROW_ASSIGN_OR_RAISE(joined, ReadOwnFooter(place, footer));
    footer = joined;
  }
  return Guarded([&] {
    auto length = static_cast<uint32_t>(footer.size());
    metadata_ = parquet::FileMetaData::Make(footer.data(), &length);
    return Status::OK();
  });
}

Result<std::string> ParquetFile::ReadOwnFooter(arrow::io::ReadRange place, std::string_view end) {
  const auto& [index, gap] = checksums_->of;
  const int64_t after_gap = gap.offset + gap.bytes;
  const std::array<arrow::io::ReadRange, 2> parts = {
      {{place.offset, gap.offset - place.offset},
       {after_gap, place.offset + place.length - after_gap}}};
  ARROW_RETURN_NOT_OK(
      At("its footer", footer_memory_->Resize(GuessParsedFooterBytes(place.length - gap.bytes))));
  if (std::ssize(end) == place.length)
    return JoinFooter(end.substr(0, parts[0].length), end.substr(after_gap - place.offset));
  if (fetcher_ != nullptr) {
    // A small page index comes along, which spares most who want it a request.
    constexpr uint32_t kMostIndexBytes = 48 * kKiB;
    const int64_t more = index.bytes <= kMostIndexBytes && index.offset >= 0 ? index.bytes : 0;
    const std::array<arrow::io::ReadRange, 2> wanted = {
        {{place.offset - more, parts[0].length + more}, parts[1]}};
    ARROW_RETURN_NOT_OK(fetcher_->ParallelFor(
        wanted.size(), [&](size_t i) { return file_->WillNeed({wanted[i]}); }));
  }
  ARROW_ASSIGN_OR_RAISE(const auto before, file_->ReadAt(parts[0].offset, parts[0].length));
  ARROW_ASSIGN_OR_RAISE(const auto after, file_->ReadAt(parts[1].offset, parts[1].length));
  return JoinFooter(std::string_view(*before), std::string_view(*after));
}

Status ParquetFile::VerifyPageIndex() const {
  if (checksums_ == nullptr || checksums_->is_page_index_verified) return Status::OK();
  const auto [offset, bytes, crc] = checksums_->of.page_index;
  if (fetcher_ != nullptr) ARROW_RETURN_NOT_OK(file_->WillNeed({{offset, bytes}}));
  ARROW_ASSIGN_OR_RAISE(const auto index, file_->ReadAt(offset, bytes));
  if (Crc32(std::string_view(*index)) != crc)
    return Corrupt("its page index does not match its checksum; restore the file from a backup");
  checksums_->is_page_index_verified = true;
  return Status::OK();
}

Result<std::string> ParquetFile::ReadGap() const {
  if (gap_bytes() == 0) return "";
  const auto [offset, bytes, crc] = checksums_->of.gap;
  ARROW_ASSIGN_OR_RAISE(const auto gap, file_->ReadAt(offset, bytes));
  if (Crc32(std::string_view(*gap)) != crc)
    return Corrupt("its footer does not match its checksum; restore the file from a backup");
  ByteCursor value{std::string_view(*gap)};
  ReadUnsignedVarint([&] { return value.Byte(); });
  return std::string(value.rest());
}

std::vector<int> ParquetFile::AllRowGroups() const {
  std::vector<int> row_groups(metadata_->num_row_groups());
  std::iota(row_groups.begin(), row_groups.end(), 0);
  return row_groups;
}

RowSpan ParquetFile::WholeOf(int row_group) const {
  return {row_group, 0, metadata_->RowGroup(row_group)->num_rows()};
}

Result<std::vector<BoundedSpan>> ParquetFile::PagesOf(int row_group, int leaf) const {
  ARROW_RETURN_NOT_OK(VerifyPageIndex());
  return Guarded([&]() -> Result<std::vector<BoundedSpan>> {
    return BoundsOfPages(*file_, metadata_, row_group, leaf);
  });
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ParquetFile::Read(
    const std::vector<int>& row_groups, const arrow::Schema& wanted, int64_t batch_bytes) const {
  std::vector<RowSpan> spans(row_groups.size());
  std::ranges::transform(row_groups, spans.begin(), [this](int index) { return WholeOf(index); });
  return ReadSpans(std::move(spans), wanted, batch_bytes);
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ParquetFile::ReadSpans(
    std::vector<RowSpan> spans, const arrow::Schema& wanted, int64_t batch_bytes) const {
  ParquetFile source = *this;
  ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->GetSize());
  Reader::Layers layers;
  if (fetcher_ != nullptr) {
    auto ahead = std::make_shared<ReadAhead>(file_, size, *fetcher_);
    layers.ahead = ahead.get();
    source.file_ = std::move(ahead);
  }
  if (std::ranges::any_of(spans, [this](const RowSpan& span) {
        return span.rows != WholeOf(span.row_group).rows;
      })) {
    auto cut = std::make_shared<CutFile>(source.file_, size);
    layers.cut = cut.get();
    source.file_ = std::move(cut);
  }
  if (checksums_ != nullptr) {
    auto checked = std::make_shared<HeaderCheckingFile>(source.file_, size);
    layers.checked = checked.get();
    source.file_ = std::move(checked);
  }
  ARROW_ASSIGN_OR_RAISE(auto decoder, OpenReader(source.file_, metadata_, work_->pool()));
  return std::make_shared<Reader>(std::move(source), layers, std::move(decoder), std::move(spans),
                                  wanted, batch_bytes);
}

}  // namespace weir::pq
