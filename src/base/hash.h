#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// XXH3, whose values are fixed for good, and so may be stored.
namespace weir {

uint64_t Hash64(std::string_view bytes);
// Big-endian.
std::array<char, 16> Hash128(std::string_view bytes);

}  // namespace weir
