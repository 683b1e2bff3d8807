#include "hudi/base_file/base_file_writer.h"

#include <arrow/util/compression.h>
#include <arrow/util/key_value_metadata.h>

#include "base/version.h"
#include "columns/chunk.h"
#include "columns/spark_calendar.h"
#include "columns/string_column.h"

namespace weir::hudi {
namespace {

constexpr int kSequencePosition = 1;
// The two meta columns that are the same in all of a file.
constexpr int kPartitionPosition = schema::kKeyPosition + 1;
constexpr int kFileNamePosition = schema::kKeyPosition + 2;

// Every lookup reads the key column. Snappy takes a sixth off random keys such as UUIDs, and
// doubles the time of a lookup in return.
Result<bool> SnappyBarelyHelps(const arrow::ArrayData& keys) {
  if (keys.length < 1024) return false;
  const std::string_view sample = Strings(keys).Span(0, keys.length).substr(0, 64 << 10);
  const auto* bytes = reinterpret_cast<const uint8_t*>(sample.data());
  ARROW_ASSIGN_OR_RAISE(const auto snappy, arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  std::vector<uint8_t> packed(snappy->MaxCompressedLen(std::ssize(sample), bytes));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, snappy->Compress(std::ssize(sample), bytes,
                                                             std::ssize(packed), packed.data()));
  return size > std::ssize(sample) / 4 * 3;
}

bool HasSameText(const arrow::ArrayData& column, const arrow::ArrayData& keys) {
  if (&column == &keys) return true;
  if (column.type->id() != arrow::Type::STRING || column.GetNullCount() > 0) return false;
  const Strings left(column);
  const Strings right(keys);
  if (left.Span(0, keys.length) != right.Span(0, keys.length)) return false;
  size_t differing = 0;
  for (int64_t row = 0; row < keys.length; ++row) differing |= left[row].size() ^ right[row].size();
  return differing == 0;
}

}  // namespace

BaseFileWriter::BaseFileWriter(const Context& context, const schema::TableSchema& schema,
                               const Tuning& tuning, std::string partition, std::string name,
                               FileMaker make, int64_t max_rows, bool sorted_by_key)
    : context_(context),
      schema_(schema),
      tuning_(tuning),
      partition_(std::move(partition)),
      name_(std::move(name)),
      make_(std::move(make)),
      memory_(*context.budget, pq::CountLeaves(arrow::StructType(schema.stored->fields()))),
      key_footer_(max_rows, sorted_by_key, context.pool()) {
  tuning_.row_group_bytes = std::min(tuning.row_group_bytes, context.sizes().row_group);
  for (int i = 0; i < schema.data->num_fields(); ++i) twins_.push_back(i);
}

BaseFileWriter::~BaseFileWriter() = default;

int64_t BaseFileWriter::NeededBytes(const schema::TableSchema& schema, const WorkSizes& sizes) {
  constexpr int64_t kUsualRowGroups = 16;
  const int leaves = pq::CountLeaves(arrow::StructType(schema.stored->fields()));
  return (3 * std::min(sizes.row_group, sizes.task / 8)) +
         (leaves * (pq::kLeafWriterBytes + (kUsualRowGroups * pq::kLeafFooterBytes)));
}

Status BaseFileWriter::Start(const arrow::ArrayData* first_keys) {
  // Unfinished pages blur the size of the file, so together they may be only a small part of it.
  const pq::WriterLimits limits(pq::CountLeaves(arrow::StructType(schema_.stored->fields())),
                                std::min(tuning_.target_file_bytes / 4, tuning_.row_group_bytes),
                                3 * context_.sizes().row_group);
  std::vector encodings(
      schema_.stored->num_fields(),
      pq::ChunkEncoding{tuning_.codec, limits.page_bytes, limits.dictionary_bytes});
  encodings[kSequencePosition].has_bounds = false;
  encodings[kSequencePosition].dictionary_bytes = encodings[schema::kKeyPosition].dictionary_bytes =
      0;
  if (tuning_.codec == arrow::Compression::SNAPPY && first_keys != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const bool skip, SnappyBarelyHelps(*first_keys));
    if (skip) encodings[schema::kKeyPosition].codec = arrow::Compression::UNCOMPRESSED;
  }
  return pq::ParquetWriter::Open(schema_.stored, encodings, limits.has_page_index, make_,
                                 context_.pool())
      .Value(&file_);
}

Status BaseFileWriter::Write(std::span<const ColumnPtr> columns) {
  const int64_t rows = columns[0]->length;
  if (rows == 0) return Status::OK();
  if (file_ == nullptr) ARROW_RETURN_NOT_OK(Start(columns[schema::kKeyPosition].get()));
  if (!file_->has_row_group()) {
    ARROW_RETURN_NOT_OK(memory_.AddRowGroup());
    ARROW_RETURN_NOT_OK(file_->StartRowGroup());
  }
  int64_t bytes = 0;
  for (const ColumnPtr& column : columns) bytes += RangeBytes(*column, 0, rows);
  if (bytes > 2 * context_.sizes().chunk) ARROW_RETURN_NOT_OK(memory_.AdmitHugeRows(bytes));

  const size_t jobs = schema_.stored->num_fields() + 1;
  ARROW_RETURN_NOT_OK(context_.executor->ParallelFor(jobs, [&](size_t job) {
    if (job == 0) {
      key_footer_.Add(*columns[schema::kKeyPosition]);
      std::erase_if(twins_, [&](int data_column) {
        return !HasSameText(*columns[schema::kKeyPosition + 1 + data_column],
                            *columns[schema::kKeyPosition]);
      });
      return Status::OK();
    }
    const int column = static_cast<int>(job) - 1;
    if (column == kPartitionPosition) return WriteConstant(column, partition_, rows);
    if (column == kFileNamePosition) return WriteConstant(column, name_, rows);
    return file_->Write(column, *columns[column < kPartitionPosition ? column : column - 2]);
  }));
  rows_ += rows;
  buffered_rows_ += rows;
  return file_->BufferedBytes() >= tuning_.row_group_bytes ? CloseRowGroup() : Status::OK();
}

Status BaseFileWriter::WriteConstant(int column, std::string_view text, int64_t rows) {
  const int64_t step = std::min<int64_t>(rows, 256);
  StringColumnBuilder builder(context_.pool());
  for (int64_t row = 0; row < step; ++row) builder.Append(text);
  const ColumnPtr values = builder.Finish();
  for (; rows >= step; rows -= step) ARROW_RETURN_NOT_OK(file_->Write(column, *values));
  return rows > 0 ? file_->Write(column, *values->Slice(0, rows)) : Status::OK();
}

Status BaseFileWriter::CloseRowGroup() {
  if (buffered_rows_ == 0) return Status::OK();
  return file_->CloseRowGroup(std::exchange(buffered_rows_, 0), *context_.executor);
}

Result<bool> BaseFileWriter::IsFull(int64_t bytes_to_come) {
  const auto size = [&] {
    const int64_t rows = file_ == nullptr ? 0 : file_->WrittenBytes() + file_->BufferedBytes();
    return rows + key_footer_.EstimatedBytes() + bytes_to_come;
  };
  if (size() < tuning_.target_file_bytes) return false;
  // Unfinished pages were counted uncompressed; once they are written the size is exact.
  ARROW_RETURN_NOT_OK(CloseRowGroup());
  return size() >= tuning_.target_file_bytes / 10 * 9;
}

Status BaseFileWriter::Finish() {
  if (file_ == nullptr) ARROW_RETURN_NOT_OK(Start(nullptr));
  ARROW_RETURN_NOT_OK(CloseRowGroup());
  // The Bloom filter is copied several times on its way into the file.
  ARROW_RETURN_NOT_OK(memory_.ReserveCopies(6 * key_footer_.EstimatedBytes()));
  const auto footer = arrow::key_value_metadata({"parquet.avro.schema", "writer.model.name"},
                                                {schema_.stored_avro, "avro"});
  // Readers go by `created_by` to trust the statistics, so that stays Arrow's.
  footer->Append("weir.version", ReleaseVersion());
  MarkAsProleptic(*footer);
  const bool has_twin = rows_ > 0 && !twins_.empty();
  key_footer_.Finish(name_, has_twin ? schema_.data->field(twins_[0])->name() : "", *footer);
  return file_->Finish(footer);
}

}  // namespace weir::hudi
