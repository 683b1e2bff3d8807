#pragma once

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/decimal.h>

#include <string_view>

#include "base/bytes.h"

// Cheap access to single values of Arrow arrays, for inner loops. Nothing here owns its array.
namespace weir::inline columns {

using ColumnPtr = std::shared_ptr<arrow::ArrayData>;

// A copy of `column` in which each buffer is replaced by what `wrap` makes of it.
template <typename Wrap>
ColumnPtr WrapBuffers(const arrow::ArrayData& column, const Wrap& wrap) {
  ColumnPtr wrapped = column.Copy();
  for (std::shared_ptr<arrow::Buffer>& buffer : wrapped->buffers) {
    if (buffer != nullptr) buffer = wrap(buffer);
  }
  for (ColumnPtr& child : wrapped->child_data) child = WrapBuffers(*child, wrap);
  if (column.dictionary != nullptr) wrapped->dictionary = WrapBuffers(*column.dictionary, wrap);
  return wrapped;
}

// A string or binary array.
class Strings {
 public:
  Strings() = default;
  explicit Strings(const arrow::ArrayData& array)
      : offsets_(array.GetValues<int32_t>(1)), bytes_(array.GetValues<char>(2, 0)) {}
  explicit Strings(const arrow::ArraySpan& array)
      : offsets_(array.GetValues<int32_t>(1)), bytes_(array.GetValues<char>(2, 0)) {}

  [[gnu::always_inline]] std::string_view operator[](int64_t row) const {
    return Span(row, row + 1);
  }

  // The values from row `begin` up to row `end`, run together.
  [[gnu::always_inline]] std::string_view Span(int64_t begin, int64_t end) const {
    return {bytes_ + offsets_[begin], static_cast<size_t>(offsets_[end] - offsets_[begin])};
  }

  // Of sorted values: the first row in [begin, end) that is not below `value`, or `end`.
  // It is quickest when that row is near `begin`.
  int64_t Seek(std::string_view value, int64_t begin, int64_t end) const {
    int64_t step = 1;
    for (; begin + step <= end && (*this)[begin + step - 1] < value; step *= 2) begin += step;
    for (end = std::min(end, begin + step - 1); begin < end;) {
      const int64_t middle = begin + ((end - begin) / 2);
      if ((*this)[middle] < value) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }

 private:
  const int32_t* offsets_ = nullptr;
  const char* bytes_ = nullptr;
};

// The eight bytes of `key` from `skip` on, padded with zeros, as a number that sorts as they do.
[[gnu::always_inline]] inline uint64_t KeyPrefix(std::string_view key, size_t skip) {
  if (key.size() >= skip + 8) return LoadBigEndian<uint64_t>(key.data() + skip);
  uint64_t prefix = 0;
  for (size_t i = skip; i < key.size(); ++i) {
    prefix |= uint64_t{static_cast<uint8_t>(key[i])} << (56 - (8 * (i - skip)));
  }
  return prefix;
}

inline bool IsNullAt(const arrow::ArraySpan& array, int64_t row) {
  const uint8_t* validity = array.buffers[0].data;
  return validity != nullptr && !arrow::bit_util::GetBit(validity, array.offset + row);
}

inline bool BoolAt(const arrow::ArraySpan& array, int64_t row) {
  return arrow::bit_util::GetBit(array.buffers[1].data, array.offset + row);
}

inline std::string_view FixedAt(const arrow::ArraySpan& array, int64_t row, size_t width) {
  return {array.GetValues<char>(1, 0) + ((array.offset + row) * width), width};
}

inline arrow::Decimal128 DecimalAt(const arrow::ArraySpan& array, int64_t row) {
  return arrow::Decimal128(reinterpret_cast<const uint8_t*>(FixedAt(array, row, 16).data()));
}

inline int ScaleOf(const arrow::DataType& decimal) {
  return static_cast<const arrow::DecimalType&>(decimal).scale();
}

}  // namespace weir::inline columns
