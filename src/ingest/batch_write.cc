#include "ingest/batch_write.h"

#include "engine/engine.h"
#include "input/input_paths.h"

namespace weir::ingest {

std::shared_ptr<input::RowSource> SourceOfBatch(const BatchWrite& write, input::TextHooks hooks,
                                                const Debezium* debezium) {
  if (write.batch.messages != nullptr)
    return write.batch.messages->Open(write.options.input, std::move(hooks), debezium);
  if (write.batch.rows) return write.batch.rows->open();
  InputOptions options = write.options.input;
  if (write.batch.format != InputFormat::kDetect) options.format = write.batch.format;
  if (hooks.make_unwrapper) options.format = InputFormat::kJsonLines;
  return input::MakeFileSource(
      [files = write.batch.files](const Context&, const input::InputExpectation&) { return files; },
      std::move(options), std::move(hooks));
}

const OrderedRows* OrderOf(const Source::Batch& batch) {
  return batch.rows && batch.rows->ordered ? &*batch.rows->ordered : nullptr;
}

write::WriteRequest RequestFor(const BatchWrite& write, input::RowSource& rows) {
  using write::Operation;
  const OrderedRows* ordered = OrderOf(write.batch);
  const Messages* messages = write.batch.messages;
  const bool has_key = write.stored ? !write.stored->config.key.empty()
                                    : messages == nullptr || !write.table.options().key.empty();
  write::WriteRequest request{has_key ? Operation::kUpsert : Operation::kAppend,
                              write.options.write, &rows};
  request.remember_deletes = write.options.remember_deletes;
  if (ordered == nullptr) return request;
  if (ordered->effect == OrderedRows::Effect::kAdd) request.operation = Operation::kAppend;
  if (ordered->effect == OrderedRows::Effect::kReplace)
    request.operation = Operation::kOverwriteTable;
  request.is_change_stream = true;
  request.columns = ordered->columns;
  request.has_time_to_rewrite = ordered->has_time_to_rewrite;
  request.has_new_keys = ordered->effect == OrderedRows::Effect::kAdd;
  return request;
}

Result<std::optional<WriteResult>> WriteRows(const BatchWrite& write) {
  const std::shared_ptr<input::RowSource> rows = SourceOfBatch(write, {.is_stream = true});
  write::WriteRequest request = RequestFor(write, *rows);
  ARROW_RETURN_NOT_OK(write.seal(request, [](const scan::Snapshot&) { return true; }));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, write.table.Write(std::move(request)));
  if (!write.stored && result.input_rows == 0 && result.instant.empty() && !result.repeated)
    return std::nullopt;
  return result;
}

}  // namespace weir::ingest
