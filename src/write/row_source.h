#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "storage/context.h"
#include "write/input_expectation.h"

namespace weir {

// A stretch of the input that one thread can read while others read other stretches.
struct InputSplit {
  std::string name;       // Of its file, for messages.
  int64_t first_row = 0;  // How many rows of that file come before it.
  std::shared_ptr<arrow::RecordBatchReader> batches;
  // Whether its producer chose the size of its batches. No two such splits are open at once.
  bool has_foreign_batches = false;
  bool is_text = false;  // Then its types are only those that it was parsed as.
};

// What stands behind an Input.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // The context must outlive the splits. A source can be started once.
  Status Start(const Context& context, const InputExpectation& expectation) {
    if (started_.exchange(true)) return InvalidInput("an Input can be written only once");
    return Prepare(context, expectation);
  }

  // In input order, and then nothing. Calls must not overlap.
  virtual Result<std::optional<InputSplit>> NextSplit() = 0;

 private:
  virtual Status Prepare(const Context& context, const InputExpectation& expectation) = 0;

  std::atomic<bool> started_ = false;
};

}  // namespace weir
