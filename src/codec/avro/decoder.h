#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "codec/avro/schema.h"

namespace weir::avro {

// Decodes Avro records straight into Arrow buffers.
class RecordDecoder {
 public:
  // Keeps the fields of `record` that `wanted` has a column of the same name for.
  static Result<std::unique_ptr<RecordDecoder>> Make(const Schema& record,
                                                     const arrow::Schema& wanted,
                                                     arrow::MemoryPool* pool);
  ~RecordDecoder();

  // After a failure the decoder cannot be used. A record whose nulls and enum symbols take more
  // than 64 MiB plus 1024 times its own size is refused.
  Status Decode(std::string_view record);
  // Decodes the first of several records, and takes it off. All fields must be wanted.
  Status DecodeFirst(std::string_view& records);

  // What nulls and enum symbols have taken since the last Finish. Unlike other values, they can
  // take any multiple of their encoded size.
  int64_t expanded_bytes() const;

  // The records decoded since the last call, in the types that they were written with. Fails if a
  // value is not one of its type: text that is not UTF-8, or a decimal or time out of range.
  Result<std::shared_ptr<arrow::RecordBatch>> Finish();

 private:
  struct State;
  explicit RecordDecoder(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace weir::avro
