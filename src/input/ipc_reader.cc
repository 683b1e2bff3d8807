#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/iterator.h>

#include "columns/arrays.h"
#include "input/binary_readers.h"

namespace weir::input {
namespace {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

// Arrow takes the end of the bytes for the end of the stream, so a producer that died between two
// batches would pass for one that finished. A whole stream is never read past its end marker.
class WholeReadsOnly : public arrow::io::InputStream {
 public:
  explicit WholeReadsOnly(std::shared_ptr<InputStream> stream) : stream_(std::move(stream)) {}

  Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(const int64_t read, stream_->Read(size, out));
    if (read < size) return CutShort();
    return read;
  }

  Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto buffer, stream_->Read(size));
    if (buffer->size() < size) return CutShort();
    return buffer;
  }

  Status Close() override { return stream_->Close(); }
  bool closed() const override { return stream_->closed(); }
  Result<int64_t> Tell() const override { return stream_->Tell(); }

 private:
  static Status CutShort() {
    return InvalidInput("the Arrow stream is cut short; make sure that its writer was closed");
  }

  std::shared_ptr<InputStream> stream_;
};

// The same buffers, typed so that validation looks at offsets but not at text or digits. Bad values
// get a better message later, with their row.
ColumnPtr AsRawBytes(const arrow::ArrayData& array) {
  ColumnPtr raw = array.Copy();
  const arrow::Type::type id = array.type->id();
  if (id == arrow::Type::STRING) raw->type = arrow::binary();
  if (id == arrow::Type::LARGE_STRING) raw->type = arrow::large_binary();
  if (arrow::is_decimal(id)) raw->type = arrow::fixed_size_binary(array.type->byte_width());
  return raw;
}

// The IPC reader trusts the offsets in the file.
Result<BatchPtr> Validated(BatchPtr batch) {
  ARROW_RETURN_NOT_OK(batch->Validate());
  for (int i = 0; i < batch->num_columns(); ++i) {
    ARROW_RETURN_NOT_OK(At("column " + batch->column_name(i),
                           arrow::MakeArray(AsRawBytes(*batch->column_data(i)))->ValidateFull()));
  }
  return batch;
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ValidatingReader(
    arrow::Iterator<BatchPtr> batches, std::shared_ptr<arrow::Schema> schema) {
  return arrow::RecordBatchReader::MakeFromIterator(
      arrow::MakeMaybeMapIterator([](BatchPtr b) { return Validated(std::move(b)); },
                                  std::move(batches)),
      std::move(schema));
}

arrow::ipc::IpcReadOptions IpcOptions(arrow::MemoryPool* pool) {
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.memory_pool = pool;
  options.use_threads = false;
  return options;
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadArrowIpc(InputFile& file,
                                                               arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const bool is_file, file.StartsWith("ARROW1"));
  if (!is_file) {
    ARROW_ASSIGN_OR_RAISE(auto stream, file.Stream());
    return ReadArrowStream(std::move(stream), pool);
  }
  ARROW_ASSIGN_OR_RAISE(const auto bytes, file.Seekable());
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        At("it is cut short, or not a whole Arrow file",
                           arrow::ipc::RecordBatchFileReader::Open(bytes, IpcOptions(pool))));
  const auto next_batch = [reader, next = 0]() mutable -> Result<BatchPtr> {
    return next < reader->num_record_batches() ? reader->ReadRecordBatch(next++) : BatchPtr();
  };
  return ValidatingReader(arrow::MakeFunctionIterator(next_batch), reader->schema());
}

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadArrowStream(
    std::shared_ptr<arrow::io::InputStream> bytes, arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        arrow::ipc::RecordBatchStreamReader::Open(
                            std::make_shared<WholeReadsOnly>(std::move(bytes)), IpcOptions(pool)));
  return ValidatingReader(arrow::MakeFunctionIterator([reader] { return reader->Next(); }),
                          reader->schema());
}

}  // namespace weir::input
