#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>

#include "config/context.h"
#include "input/expectation.h"
#include "input/message.h"

namespace weir::input {

// Where the rows of a split stand in a file of text, or in a topic. Thread-safe.
class RowOrigins {
 public:
  struct Origin {
    RowNumber line;
    std::string_view text;
  };

  virtual ~RowOrigins() = default;
  virtual Origin OriginOf(int64_t row) const = 0;
};

// A stretch of the input that one thread can read while others read other stretches.
struct InputSplit {
  std::string name;       // Of its file, for messages.
  int64_t first_row = 0;  // How many rows of that file come before it. In text, 0.
  std::shared_ptr<arrow::RecordBatchReader> batches;
  // Whether its producer chose the size of its batches. No two such splits are open at once.
  bool has_foreign_batches = false;
  // Only of text, whose types are just those that it was parsed as, and whose errors say where.
  std::shared_ptr<const RowOrigins> origins;
};

// What stands behind an Input.
class RowSource {
 public:
  struct Bytes {
    int64_t done = 0;
    int64_t all = 0;  // 0 if it is not known.
  };

  virtual ~RowSource() = default;

  // The context must outlive the splits. A source can be started once.
  Status Start(const Context& context, const InputExpectation& expectation) {
    if (started_.exchange(true)) return InvalidInput("an Input can be written only once");
    return Prepare(context, expectation);
  }

  // Gives splits in input order, and then nothing. No two calls of a source may overlap.
  virtual Result<std::optional<InputSplit>> NextSplit() = 0;

  virtual Bytes progress() const { return {}; }

  // Whether the user has given the column a type.
  virtual bool Declares(const std::string& /*column*/) const { return false; }

  // For when its rows were refused. If it had judged the input by a part, it looks at all of it,
  // goes back to the start and returns true.
  virtual Result<bool> StartOver() { return false; }

  // For when all of its rows have been taken: it may still refuse them, or remark on them.
  virtual Status Finish() { return Status::OK(); }

 private:
  virtual Status Prepare(const Context& context, const InputExpectation& expectation) = 0;

  std::atomic<bool> started_ = false;
};

}  // namespace weir::input
