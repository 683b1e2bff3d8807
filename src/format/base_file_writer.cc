#include "format/base_file_writer.h"

#include <arrow/io/interfaces.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>

#include "format/parquet_properties.h"
#include "memory/string_column.h"
#include "spine/row_bytes.h"

namespace weir {
namespace {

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

// The one string that is in every row, if there is one.
std::optional<std::string_view> ConstantText(const arrow::ArrayData& column) {
  if (column.type->id() != arrow::Type::STRING || column.GetNullCount() > 0) return std::nullopt;
  const Strings values(column);
  if (values.Span(0, column.length - 1) != values.Span(1, column.length)) return std::nullopt;
  for (int64_t row = 1; row < column.length; ++row) {
    if (values[row].size() != values[0].size()) return std::nullopt;
  }
  return values[0];
}

}  // namespace

BaseFileWriter::BaseFileWriter(const Context& context, const TableSchema& schema,
                               const Tuning& tuning, std::string partition, std::string name,
                               int64_t max_rows, bool sorted_by_key)
    : context_(context),
      schema_(schema),
      tuning_(tuning),
      partition_(std::move(partition)),
      name_(std::move(name)),
      memory_(*context.budget, CountLeaves(arrow::StructType(schema.stored->fields()))),
      key_footer_(max_rows, sorted_by_key, context.pool()) {
  tuning_.row_group_bytes = std::min(tuning.row_group_bytes, context.sizes().row_group);
}

BaseFileWriter::~BaseFileWriter() = default;

int64_t BaseFileWriter::NeededBytes(const TableSchema& schema, const WorkSizes& sizes) {
  constexpr int64_t kUsualRowGroups = 16;
  const int leaves = CountLeaves(arrow::StructType(schema.stored->fields()));
  return (3 * std::min(sizes.row_group, sizes.task / 8)) +
         (leaves * (kLeafWriterBytes + (kUsualRowGroups * kLeafFooterBytes)));
}

Status BaseFileWriter::Start(const Chunk& first_rows) {
  int leaves = 0;
  for (const auto& field : schema_.stored->fields()) {
    columns_.push_back({.first_leaf = leaves});
    leaves += CountLeaves(*field->type());
  }
  ARROW_ASSIGN_OR_RAISE(const auto properties, ChooseParquetProperties(*schema_.stored, first_rows,
                                                                       tuning_, *context_.work));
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
  const bool starts_row_group = row_group_ == nullptr;
  if (starts_row_group) {
    ARROW_RETURN_NOT_OK(memory_.AddRowGroup());
    row_group_ = file_->AppendBufferedRowGroup();
  }
  // Statistics copy the least and the greatest value, which matters for huge ones.
  int64_t bytes = 0;
  for (const ColumnPtr& column : columns) bytes += RangeBytes(*column, 0, rows);
  const bool has_huge_row = bytes > 2 * context_.sizes().chunk;
  if (has_huge_row) ARROW_RETURN_NOT_OK(memory_.AdmitHugeRows(bytes));
  ARROW_RETURN_NOT_OK(memory_.ReserveCopies(has_huge_row ? 2 * bytes : 0));

  ARROW_RETURN_NOT_OK(context_.executor->ParallelFor(stored.size() + 1, [&](size_t job) {
    if (job == 0) {
      key_footer_.Add(*stored[kKeyPosition]);
      return Status::OK();
    }
    return WriteColumn(static_cast<int>(job) - 1, stored[job - 1], starts_row_group);
  }));
  rows_ += rows;
  return BufferedBytes() >= tuning_.row_group_bytes ? CloseRowGroup() : Status::OK();
}

// Arrow hashes and compares each value, even where all are one, as commit times and partition
// values usually are. It skips that for a dictionary, but takes only one, at the start of a column
// chunk.
Status BaseFileWriter::WriteColumn(int index, ColumnPtr values, bool starts_row_group) {
  std::optional<std::string>& constant = columns_[index].constant;
  if (starts_row_group) {
    constant = ConstantText(*values);
  } else if (constant && constant != ConstantText(*values)) {
    constant.reset();
  }
  if (constant) {
    ARROW_ASSIGN_OR_RAISE(values, Repeated(*constant, values->length, context_.pool()));
  }
  return WriteParquetColumn(values, *schema_.stored->field(index), *row_group_,
                            columns_[index].first_leaf, context_.pool());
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
  // The Bloom filter is copied several times on its way into the file.
  ARROW_RETURN_NOT_OK(memory_.ReserveCopies(5 * key_footer_.EstimatedBytes()));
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
