#include "base/hash.h"

#define XXH_INLINE_ALL
// OpenSSL's newer interface loads its providers first, which takes milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <arrow/vendored/xxhash.h>
#include <libdeflate.h>
#include <openssl/sha.h>

#include <cstring>
#include <format>

#include "base/bytes.h"

namespace weir::inline base {

uint64_t Hash64(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::array<char, 16> Hash128(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  std::array<char, 16> digest{};
  StoreBigEndian<uint64_t>(hash.high64, digest.data());
  StoreBigEndian<uint64_t>(hash.low64, digest.data() + 8);
  return digest;
}

uint32_t Crc32(std::string_view bytes, uint32_t so_far) {
  // For a null pointer, libdeflate starts afresh.
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

std::string Hex32(uint32_t number) { return std::format("{:08x}", number); }

SaltedHash HashWithSalt(std::string_view salt, std::string_view text) {
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, salt.data(), salt.size());
  SHA256_Update(&state, text.data(), text.size());
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), &state);
  SaltedHash hash{};
  std::memcpy(hash.data(), digest.data(), hash.size());
  return hash;
}

}  // namespace weir::inline base
