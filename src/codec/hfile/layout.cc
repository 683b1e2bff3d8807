#include "codec/hfile/layout.h"

#include <array>

namespace weir::hfile {

uint32_t Crc32c(std::string_view bytes) {
  static constexpr auto kTable = [] {
    std::array<uint32_t, 256> table{};
    for (uint32_t byte = 0; byte < table.size(); ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82F63B78U);
      table.at(byte) = crc;
    }
    return table;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = (crc >> 8) ^ kTable.at(static_cast<uint8_t>(crc ^ byte));
  return ~crc;
}

}  // namespace weir::hfile
