#include "cli/row_output.h"

#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "cli/terminal.h"
#include "cli/value_format.h"
#include "table/front_end.h"

namespace weir::cli {
namespace {

using arrow::RecordBatch;
using Output = std::shared_ptr<arrow::io::OutputStream>;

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
    text.clear();
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      append_row(span, row, text);
      text += '\n';
    }
    return out->Write(text);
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
  ColumnLayout layout;
  std::vector<Cells> lines = {rows.schema()->field_names()};
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ForEachBatch(rows, [&](const RecordBatch& batch) {
                          const size_t first = lines.size();
                          lines.resize(first + batch.num_rows());
                          for (const auto& column : batch.column_data()) {
                            const arrow::ArraySpan span(*column);
                            for (int64_t row = 0; row < batch.num_rows(); ++row) {
                              std::string& cell = lines[first + row].emplace_back();
                              if (IsNullAt(span, row)) {
                                cell = "null";
                              } else {
                                AppendText(span, row, cell);
                              }
                            }
                          }
                          constexpr size_t kRowsToAlign = 1000;
                          if (lines.size() < kRowsToAlign) return Status::OK();
                          return out->Write(layout.Format(std::exchange(lines, {})));
                        }));
  ARROW_RETURN_NOT_OK(out->Write(layout.Format(std::move(lines))));
  return count;
}

Result<int64_t> WriteParquet(arrow::RecordBatchReader& rows, const Output& out) {
  constexpr int64_t kRowGroupBytes = 128 << 20;
  const auto properties =
      parquet::WriterProperties::Builder().compression(arrow::Compression::SNAPPY)->build();
  ARROW_ASSIGN_OR_RAISE(const auto writer,
                        parquet::arrow::FileWriter::Open(
                            *rows.schema(), arrow::default_memory_pool(), out, properties));
  int64_t buffered = 0;
  ARROW_ASSIGN_OR_RAISE(const int64_t count, ForEachBatch(rows, [&](const RecordBatch& batch) {
                          if (buffered >= kRowGroupBytes) {
                            ARROW_RETURN_NOT_OK(writer->NewBufferedRowGroup());
                            buffered = 0;
                          }
                          buffered += arrow::util::ReferencedBufferSize(batch).ValueOr(0);
                          return writer->WriteRecordBatch(batch);
                        }));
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
