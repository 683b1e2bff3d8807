#pragma once

#include <parquet/type_fwd.h>

#include <memory>
#include <span>

#include "columns/arrays.h"

namespace weir::pq {

// Turns the values of Parquet pages into Arrow's buffers, for one type. It reports failure by
// throwing; for bad bytes, UnusualPage.
class ValueReader {
 public:
  // Null unless it is one of the common types. A text value takes about `usual_text_bytes`.
  static std::unique_ptr<ValueReader> Make(const parquet::ColumnDescriptor& leaf,
                                           const arrow::DataType& type, int64_t usual_text_bytes,
                                           arrow::MemoryPool* pool);
  virtual ~ValueReader() = default;

  virtual void SetDictionary(std::string_view page, size_t entries) = 0;

  // Starts a column of just so many rows.
  virtual void Start(size_t rows) = 0;
  // Takes `count` values off the front of `page`.
  virtual void AppendPlain(std::string_view& page, size_t count) = 0;
  virtual void AppendIndexed(std::span<const uint32_t> indices) = 0;
  // Moves the last `count` values apart, to the slots whose definition is 1. The others are null.
  virtual void Spread(size_t count, std::span<const uint32_t> definitions) = 0;
  // Appends the column's buffers.
  virtual void Finish(arrow::BufferVector& buffers) = 0;
};

}  // namespace weir::pq
