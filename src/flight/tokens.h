#pragma once

#include <array>

#include "flight/transport/call.h"

namespace weir::flight {

// Who may call. Immutable.
class Tokens {
 public:
  // With no tokens, everyone may call.
  Tokens() = default;
  // Lines of `read TOKEN` or `write TOKEN`. No error shows a token.
  static Result<Tokens> Parse(const std::string& text);

  bool empty() const { return known_.empty(); }

  // Whether the caller may also write. Fails if its token is missing or unknown; the time that this
  // takes does not depend on how near it is to one.
  Result<bool> Check(const Call& call) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest DigestOf(std::string_view token);

  std::vector<std::pair<Digest, bool>> known_;
};

// The bearer token, or the password of basic authentication. Empty if there is neither.
std::string TokenOf(const Call& call);

}  // namespace weir::flight
