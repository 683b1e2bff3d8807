#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir {

// Standard, padded base64. Arrow's is too slow for megabytes of Bloom filter in each footer, and
// does not report bad input.
std::string Base64Encode(std::string_view bytes);
std::optional<std::string> Base64Decode(std::string_view text);

}  // namespace weir
