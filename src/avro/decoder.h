#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>
#include <vector>

#include "avro/schema.h"

namespace weir::avro {

// Decodes Avro records straight into Arrow buffers.
class RecordDecoder {
 public:
  // Keeps the fields of `record` that `wanted` has a column of the same name for.
  static Result<std::unique_ptr<RecordDecoder>> Make(const Schema& record,
                                                     const arrow::Schema& wanted,
                                                     arrow::MemoryPool* pool);
  ~RecordDecoder();
  RecordDecoder(const RecordDecoder&) = delete;
  RecordDecoder& operator=(const RecordDecoder&) = delete;

  // After a failure the decoder cannot be used.
  Status Decode(std::string_view record);

  // The records decoded since the last call, in the types that they were written with.
  Result<std::shared_ptr<arrow::RecordBatch>> Finish();

 private:
  struct State;
  explicit RecordDecoder(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace weir::avro
