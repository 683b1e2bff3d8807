#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::inline base {

constexpr int64_t kKiB = int64_t{1} << 10;
constexpr int64_t kMiB = int64_t{1} << 20;
constexpr int64_t kGiB = int64_t{1} << 30;

// A number, perhaps with a fraction, and then perhaps K, M, G or T, which are powers of 1024 and
// may also be spelt as in "MB" or "MiB". Empty for anything else, and for more than 1024T.
std::optional<int64_t> ParseByteSize(std::string_view text);

// Such as "1.2 MiB".
std::string ByteSize(int64_t bytes);

// A whole number from 0 up and one of ms, s, m, h, d and w, such as "36h".
std::optional<std::chrono::milliseconds> ParseDuration(std::string_view text);

}  // namespace weir::inline base
