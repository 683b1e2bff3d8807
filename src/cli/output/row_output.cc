#include "cli/output/row_output.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <set>

#include "cli/output/terminal.h"
#include "cli/output/value_format.h"
#include "codec/parquet/writer.h"
#include "columns/spark_calendar.h"
#include "memory/budget.h"

namespace weir::cli {
namespace {

using arrow::RecordBatch;
using Output = std::shared_ptr<arrow::io::OutputStream>;

constexpr size_t kTextBytes = 1 << 20;  // Text is written once there is this much.

template <typename Write>
Result<int64_t> ForEachBatch(arrow::RecordBatchReader& rows, const Write& write) {
  int64_t count = 0;
  for (const auto& batch : rows) {
    ARROW_RETURN_NOT_OK(batch);
    ARROW_RETURN_NOT_OK(write(**batch));
    count += (*batch)->num_rows();
  }
  return count;
}

// A query may give two columns one name, and a reader would then keep one of them, or fail.
arrow::FieldVector WithDistinctNames(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  std::set<std::string> taken;
  for (auto& field : fields) {
    if (taken.insert(field->name()).second) continue;
    std::string name = field->name();
    for (int n = 2; !schema.GetAllFieldIndices(name).empty() || !taken.insert(name).second; ++n)
      name = Concat(field->name(), "_", n);
    field = field->WithName(name);
  }
  return fields;
}

// `append_row` gets the rows of a batch as one struct column.
template <typename AppendRow>
Result<int64_t> WriteLines(arrow::RecordBatchReader& rows, bool is_for_terminal, const Output& out,
                           const AppendRow& append_row) {
  const auto row_type = arrow::struct_(WithDistinctNames(*rows.schema()));
  std::string text;
  return ForEachBatch(rows, [&](const RecordBatch& batch) {
    const arrow::ArrayData columns(row_type, batch.num_rows(), {nullptr}, batch.column_data(), 0);
    const arrow::ArraySpan span(columns);
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      const size_t start = text.size();
      append_row(span, row, text);
      if (is_for_terminal) text.replace(start, text.size(), Printable(text.substr(start)));
      text += '\n';
      if (text.size() < kTextBytes && row + 1 < batch.num_rows()) continue;
      ARROW_RETURN_NOT_OK(out->Write(text));
      text.clear();
    }
    return Status::OK();
  });
}

Result<int64_t> WriteCsv(arrow::RecordBatchReader& rows, bool is_for_terminal, const Output& out) {
  const std::string header =
      CsvHeader(arrow::Schema(WithDistinctNames(*rows.schema())).field_names());
  ARROW_RETURN_NOT_OK(out->Write((is_for_terminal ? Printable(header) : header) + '\n'));
  return WriteLines(rows, is_for_terminal, out, AppendCsvRow);
}

Result<int64_t> WriteTable(arrow::RecordBatchReader& rows, const Output& out) {
  constexpr size_t kRowsToAlign = 1000;
  ColumnLayout layout;
  std::vector<Cells> lines = {rows.schema()->field_names()};
  size_t bytes = 0;
  const auto write = [&](const RecordBatch& batch) {
    std::vector<arrow::ArraySpan> columns;
    for (const ColumnPtr& column : batch.column_data()) columns.emplace_back(*column);
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      Cells& line = lines.emplace_back();
      for (const arrow::ArraySpan& column : columns) {
        std::string& cell = line.emplace_back(IsNullAt(column, row) ? "null" : "");
        if (cell.empty()) AppendText(column, row, cell);
        bytes += sizeof(std::string) + cell.size();
      }
      if (lines.size() < kRowsToAlign && bytes < 2 * kTextBytes) continue;
      ARROW_RETURN_NOT_OK(out->Write(layout.Format(std::exchange(lines, {}))));
      bytes = 0;
    }
    return Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ForEachBatch(rows, write));
  ARROW_RETURN_NOT_OK(out->Write(layout.Format(std::move(lines))));
  return count;
}

Result<int64_t> WriteParquet(arrow::RecordBatchReader& rows, const Output& out) {
  MemoryBudget& budget = MemoryBudget::OfProcess();
  const int64_t row_group_bytes = std::min(128 * kMiB, budget.workable_bytes() / 8);
  const int64_t leaves = pq::CountLeaves(arrow::StructType(rows.schema()->fields()));
  // The rows, in buffers that double, and the writer of each leaf.
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        budget.Admit((3 * row_group_bytes) + (leaves * pq::kLeafWriterBytes), 1));
  const pq::WriterLimits limits(leaves, row_group_bytes / 2, row_group_bytes);
  const std::vector encodings(
      rows.schema()->num_fields(),
      pq::ChunkEncoding{arrow::Compression::SNAPPY, limits.page_bytes, limits.dictionary_bytes});
  // Arrow's writer would hold a huge value a dozen times, for its statistics and its dictionary.
  ARROW_ASSIGN_OR_RAISE(const auto writer,
                        pq::ParquetWriter::Open(
                            rows.schema(), encodings, limits.has_page_index,
                            [&]() -> Result<Output> { return out; }, budget.pool()));
  pq::WriterMemory memory(budget, leaves);
  Executor alone(1);
  int64_t buffered_rows = 0;
  const auto close_row_group = [&] {
    return buffered_rows == 0 ? Status::OK()
                              : writer->CloseRowGroup(std::exchange(buffered_rows, 0), alone);
  };
  const auto write = [&](const RecordBatch& batch) {
    if (batch.num_rows() == 0) return Status::OK();
    if (!writer->has_row_group()) {
      ARROW_RETURN_NOT_OK(memory.AddRowGroup());
      ARROW_RETURN_NOT_OK(writer->StartRowGroup());
    }
    for (int i = 0; i < batch.num_columns(); ++i)
      ARROW_RETURN_NOT_OK(writer->Write(i, *batch.column_data(i)));
    buffered_rows += batch.num_rows();
    return writer->BufferedBytes() >= row_group_bytes / 2 ? close_row_group() : Status::OK();
  };
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ForEachBatch(rows, write));
  ARROW_RETURN_NOT_OK(close_row_group());
  const auto footer = std::make_shared<arrow::KeyValueMetadata>();
  MarkAsProleptic(*footer);
  ARROW_RETURN_NOT_OK(writer->Finish(footer));
  return count;
}

Result<int64_t> WriteArrow(arrow::RecordBatchReader& rows, const Output& out) {
  ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeStreamWriter(out, rows.schema()));
  const auto write = [&](const RecordBatch& batch) { return writer->WriteRecordBatch(batch); };
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ForEachBatch(rows, write));
  ARROW_RETURN_NOT_OK(writer->Close());
  return count;
}

}  // namespace

Result<int64_t> WriteRows(arrow::RecordBatchReader& rows, OutputFormat format, bool is_for_terminal,
                          const Output& out) {
  switch (format) {
    case OutputFormat::kParquet:
      return WriteParquet(rows, out);
    case OutputFormat::kArrow:
      return WriteArrow(rows, out);
    case OutputFormat::kJsonLines:
      return WriteLines(rows, is_for_terminal, out, AppendText);
    case OutputFormat::kCsv:
      return WriteCsv(rows, is_for_terminal, out);
    default:
      return WriteTable(rows, out);
  }
}

}  // namespace weir::cli
