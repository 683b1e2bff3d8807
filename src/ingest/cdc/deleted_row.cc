#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "columns/string_column.h"
#include "ingest/cdc/remembered_changes.h"

namespace weir::ingest {
namespace {

// The payload is the holes, and the bytes of an Arrow stream.
state::Ledger LedgerOfDeletedRow(const Context& context) {
  return {context, {}, {arrow::utf8(), arrow::binary()}};
}

}  // namespace

Result<std::optional<DeletedRow>> DeletedRow::Load(const Context& context,
                                                   const state::LedgerRuns& runs) {
  const state::Ledger ledger = LedgerOfDeletedRow(context);
  ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> version, ledger.Read(runs)->Next());
  if (!version) return std::nullopt;
  const auto text = [&](size_t column) { return Strings(*(*version)[column])[0]; };
  ByteBuffer bytes(context.pool());
  bytes.Append(text(hudi::kFirstOrderingColumn + 1));
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        arrow::ipc::RecordBatchStreamReader::Open(
                            std::make_shared<arrow::io::BufferReader>(bytes.Finish())));
  ARROW_ASSIGN_OR_RAISE(auto values, reader->Next());
  return DeletedRow{std::string(text(hudi::kKeyColumn)),
                    std::string(text(hudi::kFirstOrderingColumn)), std::move(values)};
}

Result<state::LedgerRuns> DeletedRow::Store(const Context& context, int64_t generation) const {
  ARROW_ASSIGN_OR_RAISE(const auto sink,
                        arrow::io::BufferOutputStream::Create(kKiB, context.pool()));
  ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeStreamWriter(sink, values->schema()));
  ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(*values));
  ARROW_RETURN_NOT_OK(writer->Close());
  ARROW_ASSIGN_OR_RAISE(const auto bytes, sink->Finish());
  const auto column = [&](std::string_view text) {
    StringColumnBuilder builder(context.pool());
    builder.Append(text);
    return builder.Finish();
  };
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr ops,
                        hudi::MakeOps(hudi::RowOp::kUpsert, 1, context.pool()));
  Chunk version = {column(position), ops, column(unknown), column(std::string_view(*bytes))};
  version.back()->type = arrow::binary();
  return LedgerOfDeletedRow(context).Add({},
                                         {StreamOfOne(std::move(version)), 1, INT64_MAX, generation,
                                          [](const Chunk&, int64_t) { return true; }});
}

}  // namespace weir::ingest
