#pragma once

#include <string_view>

#include "columns/arrays.h"

// Values as Parquet stores them, for inner loops. Nothing here owns its bytes.
namespace weir::pq {

// `Width` is a size_t, or a compile-time constant that turns a copy into one move.
template <typename Width>
struct FixedValues {
  const char* bytes;
  Width width;

  std::string_view operator[](int64_t row) const { return Span(row, row + 1); }
  std::string_view Span(int64_t begin, int64_t end) const {
    return {bytes + (begin * width), static_cast<size_t>(end - begin) * width};
  }
};

}  // namespace weir::pq
