#include "cli/row_output.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "cli/terminal.h"
#include "cli/value_format.h"
#include "front_end.h"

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

// `append_row` gets the rows of a batch as one struct column.
template <typename AppendRow>
Result<int64_t> WriteLines(arrow::RecordBatchReader& rows, const Output& out,
                           const AppendRow& append_row) {
  const auto row_type = arrow::struct_(rows.schema()->fields());
  std::string text;
  return ForEachBatch(rows, [&](const RecordBatch& batch) {
    const arrow::ArrayData columns(row_type, batch.num_rows(), {nullptr}, batch.column_data(), 0);
    const arrow::ArraySpan span(columns);
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      append_row(span, row, text);
      text += '\n';
      if (text.size() < kTextBytes && row + 1 < batch.num_rows()) continue;
      ARROW_RETURN_NOT_OK(out->Write(text));
      text.clear();
    }
    return Status::OK();
  });
}

// Null is an empty cell, so an empty string is quoted.
void AppendCsvRow(const arrow::ArraySpan& columns, int64_t row, std::string& out) {
  const size_t line_start = out.size();
  for (size_t i = 0; i < columns.child_data.size(); ++i) {
    if (i > 0) out += ',';
    if (IsNullAt(columns.child_data[i], row)) continue;
    const size_t start = out.size();
    AppendText(columns.child_data[i], row, out);
    const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r'; };
    if (out.size() > start &&
        std::ranges::none_of(std::string_view(out).substr(start), is_special)) {
      continue;
    }
    const std::string cell = out.substr(start);
    out.replace(start, cell.size(), "\"");
    for (const char c : cell) out.append(c == '"' ? 2 : 1, c);
    out += '"';
  }
  if (out.size() == line_start)
    out += "\"\"";  // Readers would skip a blank line, and lose the row.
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
  const int64_t leaves = CountLeaves(arrow::StructType(rows.schema()->fields()));
  // The rows, in buffers that double, and the writer of each leaf.
  ARROW_ASSIGN_OR_RAISE(const Lease lease,
                        budget.Admit((3 * row_group_bytes) + (leaves * kLeafWriterBytes), 1));
  const WriterLimits limits(leaves, row_group_bytes / 2, row_group_bytes);
  parquet::WriterProperties::Builder properties;
  if (!limits.has_page_index) properties.disable_write_page_index();
  properties.memory_pool(budget.pool())
      ->compression(arrow::Compression::SNAPPY)
      ->data_pagesize(limits.page_bytes)
      ->dictionary_pagesize_limit(limits.dictionary_bytes)
      ->write_batch_size(limits.values_per_check);
  ARROW_ASSIGN_OR_RAISE(
      const auto writer,
      parquet::arrow::FileWriter::Open(*rows.schema(), budget.pool(), out, properties.build()));
  WriterMemory memory(budget, leaves);
  int64_t buffered = row_group_bytes;
  const auto write = [&](const RecordBatch& batch) {
    if (buffered >= row_group_bytes) {
      ARROW_RETURN_NOT_OK(memory.AddRowGroup());
      ARROW_RETURN_NOT_OK(writer->NewBufferedRowGroup());
      buffered = 0;
    }
    buffered += arrow::util::ReferencedBufferSize(batch).ValueOr(0);
    return writer->WriteRecordBatch(batch);
  };
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ForEachBatch(rows, write));
  ARROW_RETURN_NOT_OK(writer->Close());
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

Result<int64_t> WriteRows(arrow::RecordBatchReader& rows, OutputFormat format, const Output& out) {
  switch (format) {
    case OutputFormat::kParquet:
      return WriteParquet(rows, out);
    case OutputFormat::kArrow:
      return WriteArrow(rows, out);
    case OutputFormat::kJsonLines:
      return WriteLines(rows, out, AppendText);
    case OutputFormat::kCsv:
      ARROW_RETURN_NOT_OK(out->Write(Join(rows.schema()->field_names(), ",") + "\n"));
      return WriteLines(rows, out, AppendCsvRow);
    default:
      return WriteTable(rows, out);
  }
}

}  // namespace weir::cli
