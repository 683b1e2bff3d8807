#include "format/base_file_writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <unordered_set>

#include "memory/string_column.h"

namespace weir {
namespace {

constexpr size_t kKeyPosition = 2;

// `text` in every row, dictionary-encoded so that Parquet need not hash it for each.
Result<ColumnPtr> Repeated(std::string_view text, int64_t rows, arrow::MemoryPool* pool) {
  StringColumnBuilder dictionary(pool);
  dictionary.Append(text);
  ByteBuffer indices(pool);
  indices.AppendZeros(rows);
  ColumnPtr column = arrow::ArrayData::Make(arrow::dictionary(arrow::int8(), arrow::utf8()), rows,
                                            {nullptr, indices.Finish()}, 0);
  column->dictionary = dictionary.Finish();
  return column;
}

// A dictionary costs time, and pays only if values repeat. Few repeats among some thousand values
// mean that there are more distinct ones than a dictionary page holds.
bool RarelyRepeats(const arrow::ArraySpan& column) {
  constexpr int64_t kSampleRows = 4096;
  const bool is_text = arrow::is_binary_like(column.type->id());
  if (column.length < kSampleRows / 4 || (!is_text && column.type->byte_width() <= 0)) return false;
  std::unordered_set<std::string_view> distinct;
  size_t sampled = 0;
  for (int64_t row = 0; row < std::min(column.length, kSampleRows); ++row) {
    if (IsNullAt(column, row)) continue;
    distinct.insert(is_text ? Strings(column)[row]
                            : FixedAt(column, row, column.type->byte_width()));
    ++sampled;
  }
  return distinct.size() * 100 > sampled * 99;
}

std::shared_ptr<parquet::WriterProperties> ChooseProperties(const arrow::Schema& schema,
                                                            const Chunk& first_rows,
                                                            const Tuning& tuning,
                                                            arrow::MemoryPool* pool) {
  // Unfinished pages blur the size of the file, so together they may be only a small part of it.
  const int64_t leaves = CountLeaves(arrow::StructType(schema.fields()));
  const int64_t page_bytes = std::clamp<int64_t>(
      std::min(tuning.target_file_bytes / 4, tuning.row_group_bytes) / leaves, 1024, kMiB);
  parquet::WriterProperties::Builder builder;
  builder.memory_pool(pool)
      ->compression(tuning.codec)
      ->data_pagesize(page_bytes)
      ->dictionary_pagesize_limit(page_bytes)
      ->disable_statistics(kSequenceColumn)
      ->disable_dictionary(kSequenceColumn)
      ->disable_dictionary(kRecordKeyColumn);
  // Arrow's default level for gzip is several times slower, for files that are barely smaller.
  if (tuning.codec == arrow::Compression::GZIP) builder.compression_level(6);
  for (size_t i = kMetaColumns.size(); i < first_rows.size(); ++i) {
    if (RarelyRepeats(*first_rows[i])) {
      builder.disable_dictionary(schema.field(static_cast<int>(i))->name());
    }
  }
  return builder.build();
}

}  // namespace

BaseFileWriter::BaseFileWriter(const Context& context, const TableSchema& schema,
                               const Tuning& tuning, std::string partition, std::string name,
                               int64_t max_rows)
    : context_(context),
      schema_(schema),
      tuning_(tuning),
      partition_(std::move(partition)),
      name_(std::move(name)),
      key_footer_(max_rows, *context.budget) {}

BaseFileWriter::~BaseFileWriter() = default;

Status BaseFileWriter::Start(const Chunk& first_rows) {
  int leaves = 0;
  for (const auto& field : schema_.stored->fields()) {
    first_leaves_.push_back(leaves);
    leaves += CountLeaves(*field->type());
  }
  const auto properties = ChooseProperties(*schema_.stored, first_rows, tuning_, context_.pool());
  // Arrow's defaults are what Hudi needs: three-level lists of `element`, and decimals as bytes.
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  ARROW_RETURN_NOT_OK(
      parquet::arrow::ToParquetSchema(schema_.stored.get(), *properties, &descriptor));
  ARROW_ASSIGN_OR_RAISE(sink_, context_.storage->Create(JoinPath(partition_, name_)));
  return Guarded([&] {
    file_ = parquet::ParquetFileWriter::Open(
        sink_, std::static_pointer_cast<parquet::schema::GroupNode>(descriptor->schema_root()),
        properties);
    return Status::OK();
  });
}

Status BaseFileWriter::Write(std::span<const ColumnPtr> columns) {
  const int64_t rows = columns[0]->length;
  Chunk stored(columns.begin(), columns.end());
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr partition, Repeated(partition_, rows, context_.pool()));
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr name, Repeated(name_, rows, context_.pool()));
  stored.insert(stored.begin() + kKeyPosition + 1, {partition, name});
  if (file_ == nullptr) ARROW_RETURN_NOT_OK(Start(stored));
  if (row_group_ == nullptr) row_group_ = file_->AppendBufferedRowGroup();

  ARROW_RETURN_NOT_OK(context_.executor->ParallelFor(stored.size() + 1, [&](size_t job) {
    if (job == 0) {
      key_footer_.Add(*stored[kKeyPosition]);
      return Status::OK();
    }
    const int column = static_cast<int>(job) - 1;
    return WriteParquetColumn(stored[column], *schema_.stored->field(column), *row_group_,
                              first_leaves_[column], context_.pool());
  }));
  rows_ += rows;
  return BufferedBytes() >= tuning_.row_group_bytes ? CloseRowGroup() : Status::OK();
}

int64_t BaseFileWriter::BufferedBytes() const {
  int64_t bytes = 0;
  for (int i = 0; row_group_ != nullptr && i < row_group_->num_columns(); ++i) {
    const parquet::ColumnWriter& column = *row_group_->column(i);
    bytes += column.total_compressed_bytes_written() + column.total_compressed_bytes() +
             column.estimated_buffered_value_bytes();
  }
  return bytes;
}

Status BaseFileWriter::CloseRowGroup() {
  return Guarded([&] {
    if (row_group_ != nullptr) std::exchange(row_group_, nullptr)->Close();
    return Status::OK();
  });
}

Result<bool> BaseFileWriter::IsFull(int64_t bytes_to_come) {
  const auto size = [&] {
    const int64_t written = sink_ == nullptr ? 0 : sink_->Tell().ValueOr(0);
    return written + BufferedBytes() + key_footer_.EstimatedBytes() + bytes_to_come;
  };
  if (size() < tuning_.target_file_bytes) return false;
  // Unfinished pages were counted uncompressed; once they are written the size is exact.
  ARROW_RETURN_NOT_OK(CloseRowGroup());
  return size() >= tuning_.target_file_bytes / 10 * 9;
}

Result<int64_t> BaseFileWriter::Close() {
  if (file_ == nullptr) ARROW_RETURN_NOT_OK(Start({}));
  ARROW_RETURN_NOT_OK(CloseRowGroup());
  const auto footer = arrow::key_value_metadata({"parquet.avro.schema", "writer.model.name"},
                                                {schema_.stored_avro, "avro"});
  key_footer_.Finish(name_, *footer);
  ARROW_RETURN_NOT_OK(Guarded([&] {
    file_->AddKeyValueMetadata(footer);
    file_->Close();
    return Status::OK();
  }));
  ARROW_ASSIGN_OR_RAISE(const int64_t size, sink_->Tell());
  ARROW_RETURN_NOT_OK(sink_->Close());
  return size;
}

}  // namespace weir
