#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/errors.h"

// Numbers in groups of seven bits. Those with a sign are zigzag.
namespace weir::inline base {

using Int128 = __int128;
using Uint128 = unsigned __int128;

inline void AppendUnsignedVarint(Uint128 value, std::string& out) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

inline void AppendVarint(Int128 value, std::string& out) {
  AppendUnsignedVarint((static_cast<Uint128>(value) << 1) ^ static_cast<Uint128>(value >> 127),
                       out);
}

// Reads an unsigned varint from a source of bytes that ends it by yielding zeros or by throwing.
template <typename NextByte>
uint64_t ReadUnsignedVarint(const NextByte& next) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = next();
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// Takes pieces off the front of some bytes. It throws if they end too soon.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes, const char* what = "a stored row")
      : rest_(bytes), what_(what) {}

  std::string_view rest() const { return rest_; }
  bool empty() const { return rest_.empty(); }

  std::string_view Take(size_t size) {
    if (size > rest_.size()) [[unlikely]]
      OrThrow(Corrupt(what_, " is cut short"));
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  uint8_t Byte() { return static_cast<uint8_t>(Take(1)[0]); }

  Int128 Varint() {
    uint8_t byte = Byte();
    Uint128 zigzag = byte & 0x7F;
    for (int shift = 7; byte >= 0x80 && shift < 128; shift += 7) {
      byte = Byte();
      zigzag |= static_cast<Uint128>(byte & 0x7F) << shift;
    }
    return static_cast<Int128>((zigzag >> 1) ^ -(zigzag & 1));
  }
  int64_t Long() { return static_cast<int64_t>(Varint()); }

 private:
  std::string_view rest_;
  const char* what_;
};

}  // namespace weir::inline base
