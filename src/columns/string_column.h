#pragma once

#include <arrow/type.h>

#include <limits>
#include <stdexcept>

#include "columns/arrays.h"
#include "memory/byte_buffer.h"

namespace weir::inline columns {

// Builds a string column without nulls. Like ByteBuffer, it reports failure by throwing.
class StringColumnBuilder {
 public:
  explicit StringColumnBuilder(arrow::MemoryPool* pool) : offsets_(pool), bytes_(pool) {
    offsets_.AppendValue<int32_t>(0);
  }

  void Reserve(size_t values, size_t bytes) {
    offsets_.Reserve(values * sizeof(int32_t));
    bytes_.Reserve(bytes);
  }

  void Append(std::string_view value) {
    bytes_.Append(value);
    offsets_.AppendValue(static_cast<int32_t>(bytes_.size()));
  }

  // The builder cannot be used afterwards.
  ColumnPtr Finish() {
    if (bytes_.size() > std::numeric_limits<int32_t>::max()) {
      throw std::length_error("a batch holds more than 2 GiB of text in one column");
    }
    const auto length = static_cast<int64_t>(offsets_.size() / sizeof(int32_t)) - 1;
    return arrow::ArrayData::Make(arrow::utf8(), length,
                                  {nullptr, offsets_.Finish(), bytes_.Finish()}, 0);
  }

 private:
  ByteBuffer offsets_;
  ByteBuffer bytes_;
};

}  // namespace weir::inline columns
