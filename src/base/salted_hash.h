#pragma once

#include <array>
#include <string_view>

namespace weir {

using SaltedHash = std::array<char, 16>;

// The first half of the SHA-256 of the salt and then the text. Unlike XXH3 it cannot be worked
// backwards, so it may outlive a row that must leave no trace.
SaltedHash HashWithSalt(std::string_view salt, std::string_view text);

}  // namespace weir
