#include "flight/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/text.h"

namespace weir::flight {

Tokens::Digest Tokens::DigestOf(std::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

Result<Tokens> Tokens::Parse(const std::string& text) {
  constexpr size_t kLeastTokenBytes = 16;
  Tokens tokens;
  int number = 0;
  for (const std::string& whole : Split(WithoutByteOrderMark(text), '\n')) {
    ++number;
    const std::string_view line = Trim(whole);
    if (line.empty() || line.starts_with('#')) continue;
    const std::string_view access = line.substr(0, line.find_first_of(" \t"));
    const std::string_view token = Trim(line.substr(access.size()));
    if ((access != "read" && access != "write") || token.size() < kLeastTokenBytes ||
        !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
      return InvalidInput("line ", number,
                          " must be `read TOKEN` or `write TOKEN`, with a token of ",
                          kLeastTokenBytes, " or more visible ASCII characters");
    }
    if (std::ranges::count(tokens.known_, DigestOf(token), &std::pair<Digest, bool>::first) > 0)
      return InvalidInput("line ", number, " repeats a token; keep one of the two");
    tokens.known_.emplace_back(DigestOf(token), access == "write");
  }
  if (tokens.empty())
    return InvalidInput("it has no token; add a line `read TOKEN` or `write TOKEN`");
  return tokens;
}

Result<bool> Tokens::Check(const Call& call) const {
  if (empty()) return true;
  const Digest given = DigestOf(TokenOf(call));
  bool is_known = false;
  bool may_write = false;
  for (const auto& [digest, writes] : known_) {
    const bool is_same = CRYPTO_memcmp(digest.data(), given.data(), given.size()) == 0;
    is_known |= is_same;
    may_write |= is_same && writes;
  }
  if (is_known) return may_write;
  return wire::MakeFlightError(
      wire::FlightStatusCode::Unauthenticated,
      "the token is missing or unknown; send the header `authorization: Bearer TOKEN`");
}

std::string TokenOf(const Call& call) {
  const auto headers = call.headers();
  const auto header = headers.find("authorization");
  if (header == headers.end()) return "";
  const std::string_view value = header->second;
  const std::string scheme = ToLower(value.substr(0, value.find(' ')));
  std::string given(Trim(value.substr(scheme.size())));
  if (scheme != "basic") return scheme == "bearer" ? given : "";
  given.append((4 - (given.size() % 4)) % 4, '=');  // Go's client leaves the padding out.
  const std::string pair = Base64Decode(given).value_or("");
  return pair.substr(std::min(pair.find(':'), pair.size() - 1) + 1);
}

}  // namespace weir::flight
