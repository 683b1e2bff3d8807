#include "base/salted_hash.h"

// OpenSSL's newer interface loads its providers first, which takes milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <cstring>

namespace weir {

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

}  // namespace weir
