#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

// XXH3, whose values are fixed for good, and so may be stored.
namespace weir::inline base {

uint64_t Hash64(std::string_view bytes, uint64_t seed = 0);
// The 128-bit XXH3, big-endian.
std::array<char, 16> Hash128(std::string_view bytes);

// The CRC-32 of zlib and Parquet, in hardware where there is any. The bytes may be given in parts,
// each with the checksum of those before.
uint32_t Crc32(std::string_view bytes, uint32_t so_far = 0);

// A checksum as it is stored in text: always kHex32Digits hexadecimal digits.
constexpr size_t kHex32Digits = 8;
std::string Hex32(uint32_t number);

using SaltedHash = std::array<char, 16>;

// The first half of the SHA-256 of the salt and then the text. Unlike XXH3 it cannot be worked
// backwards, so it may outlive a row that must leave no trace.
SaltedHash HashWithSalt(std::string_view salt, std::string_view text);

}  // namespace weir::inline base
