#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir {

// The CRC-32 of zlib and Parquet, in hardware where there is any. The bytes may be given in parts,
// each with the checksum of those before.
uint32_t Crc32(std::string_view bytes, uint32_t so_far = 0);

// As checksums are stored in text: always so many hexadecimal digits.
constexpr size_t kHex32Digits = 8;
std::string Hex32(uint32_t number);

}  // namespace weir
