#pragma once

#include <atomic>

#include "columns/chunk.h"
#include "config/context.h"

namespace weir::hudi {

// Record keys for the rows of a table that has no key columns. Each is a time and two numbers, as
// Hudi's are. Nothing reads their parts, so the time is that at which the write began to read its
// input, and the first number is random, which keeps the keys of rival writers apart. Thread-safe.
class AutomaticKeys {
 public:
  explicit AutomaticKeys(const Context& context);

  // They sort after all that it has given before.
  ColumnPtr Next(int64_t rows);

 private:
  arrow::MemoryPool* pool_;
  std::string prefix_;
  std::atomic<int64_t> given_ = 0;
};

}  // namespace weir::hudi
