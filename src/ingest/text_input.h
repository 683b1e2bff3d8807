#pragma once

#include <mutex>

#include "ingest/input_file.h"
#include "write/input_expectation.h"

namespace weir {

// The CSV and JSON files of one input, which share their types. It must outlive its readers.
//
// Text is parsed as the table's types. Only if that fails, as for a new column or a number that is
// too large, are types guessed from all of the text, and the reader goes on with wider ones.
class TextInput {
 public:
  TextInput(InputExpectation expected, Workspace& work)
      : expected_(std::move(expected)), work_(work) {}

  // Takes every file before any is read. A pipe is copied, unless it is sure to be read only once.
  Status Add(InputFile& file);

  // The columns of a new table, or those to go on with once the table's have failed. Thread-safe.
  Result<std::shared_ptr<arrow::Schema>> GuessColumns();

  // Thread-safe, as its readers are with each other.
  Result<std::shared_ptr<arrow::RecordBatchReader>> Read(const InputFile& file);

 private:
  class Reader;

  const InputExpectation expected_;
  Workspace& work_;
  std::vector<InputFile> files_;
  std::mutex mutex_;
  std::shared_ptr<arrow::Schema> guessed_;
};

}  // namespace weir
