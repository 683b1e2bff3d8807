#pragma once

#include <arrow/util/endian.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weir::inline base {

template <typename Integer>
Integer LoadBigEndian(const void* at) {
  Integer value;
  std::memcpy(&value, at, sizeof value);
  return arrow::bit_util::FromBigEndian(value);
}

template <typename Integer>
void StoreBigEndian(Integer value, void* at) {
  value = arrow::bit_util::ToBigEndian(value);
  std::memcpy(at, &value, sizeof value);
}

template <typename Integer>
void AppendBigEndian(Integer value, std::string& out) {
  out.resize(out.size() + sizeof value);
  StoreBigEndian(value, out.data() + out.size() - sizeof value);
}

// Calls `visit` with `width`, as a constant if it is a common one, so that a copy becomes one move.
template <typename Visit>
auto WithWidth(size_t width, const Visit& visit) {
  if (width == 4) return visit(std::integral_constant<size_t, 4>());
  if (width == 8) return visit(std::integral_constant<size_t, 8>());
  if (width == 16) return visit(std::integral_constant<size_t, 16>());
  return visit(width);
}

template <typename T>
T LoadAt(const void* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// A copy of constant size is quicker than one of the right size. So a value of up to so many bytes
// is copied together with what follows it, where both sides have the room.
constexpr size_t kShortValueBytes = 48;

// `out` must have kShortValueBytes to spare. `end` is where the value's buffer ends.
inline void CopyValue(std::string_view value, const char* end, uint8_t* out) {
  if (value.size() <= kShortValueBytes &&
      std::cmp_greater_equal(end - value.data(), kShortValueBytes)) [[likely]] {
    std::memcpy(out, value.data(), kShortValueBytes);
  } else if (!value.empty()) {
    std::memcpy(out, value.data(), value.size());
  }
}

}  // namespace weir::inline base
