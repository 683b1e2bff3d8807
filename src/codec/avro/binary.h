#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "memory/byte_buffer.h"

// The primitives of Avro's binary encoding.
namespace weir::avro {

[[gnu::always_inline]] inline void WriteLong(int64_t value, ByteBuffer& out) {
  uint64_t zigzag = static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
  uint8_t* at = out.Reserve(10);
  size_t size = 0;
  for (; zigzag >= 0x80; zigzag >>= 7) at[size++] = zigzag | 0x80;
  at[size++] = zigzag;
  out.Advance(size);
}

[[gnu::always_inline]] inline void WriteBytes(std::string_view bytes, ByteBuffer& out) {
  WriteLong(static_cast<int64_t>(bytes.size()), out);
  out.Append(bytes);
}

// For a union of null and string, in that order.
[[gnu::always_inline]] inline void WriteNullableString(std::string_view text, ByteBuffer& out) {
  WriteLong(1, out);
  WriteBytes(text, out);
}

// Reads untrusted bytes. After an overrun, or Fail, it yields zeros and empty strings, so a caller
// checks failed() once for a whole datum.
class Reader {
 public:
  explicit Reader(std::string_view bytes, size_t allowance = 0)
      : at_(bytes.data()), end_(at_ + bytes.size()), allowance_(allowance) {}

  bool failed() const { return failed_; }
  bool overspent() const { return overspent_; }
  size_t allowance() const { return allowance_; }
  size_t remaining() const { return end_ - at_; }

  void Fail() {
    failed_ = true;
    at_ = end_;
  }

  // Takes from the allowance the memory for what the bytes stand for but do not hold, such as
  // nulls and names. Returns false if that fails the reader, or it had failed.
  bool Spend(size_t bytes) {
    if (failed_) return false;
    overspent_ = bytes > allowance_;
    if (overspent_) {
      Fail();
      return false;
    }
    allowance_ -= bytes;
    return true;
  }

  int32_t Int() {
    const int64_t value = Long();
    if (!std::in_range<int32_t>(value)) Fail();
    return failed_ ? 0 : static_cast<int32_t>(value);
  }

  int64_t Long() {
    uint64_t zigzag = 0;
    for (int shift = 0; shift < 64 && at_ < end_; shift += 7) {
      const auto byte = static_cast<uint8_t>(*at_++);
      zigzag |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
    }
    Fail();
    return 0;
  }

  std::string_view Fixed(size_t size) {
    if (size > remaining()) {
      Fail();
      return {};
    }
    at_ += size;
    return {at_ - size, size};
  }

  std::string_view Bytes() { return Fixed(static_cast<size_t>(Long())); }

  template <typename T>
  T Raw() {
    T value{};
    Fixed(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // A union's branch or an enum's symbol; `count` must be positive.
  size_t Index(size_t count) {
    const auto index = static_cast<size_t>(Long());
    if (index < count) return index;
    Fail();
    return 0;
  }

  // How many items of an array or map come next; 0 at its end.
  uint64_t ItemCount() {
    const int64_t count = Long();
    if (count >= 0) return count;
    Long();  // The size in bytes, which only helps to skip.
    return -static_cast<uint64_t>(count);
  }

  // Calls `read_item` for each item of an array or map.
  template <typename ReadItem>
  void ForEachItem(const ReadItem& read_item) {
    for (uint64_t items = ItemCount(); items != 0; items = ItemCount()) {
      if (items > remaining()) Fail();
      for (; items > 0 && !failed_; --items) read_item();
    }
  }

 private:
  const char* at_;
  const char* end_;
  size_t allowance_;
  bool failed_ = false;
  bool overspent_ = false;
};

}  // namespace weir::avro
