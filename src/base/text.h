#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::inline base {

// Keeps empty parts, but an empty `text` has no parts.
std::vector<std::string> Split(std::string_view text, char separator);
// The trimmed, non-empty parts of a comma-separated list.
std::vector<std::string> SplitList(std::string_view text);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
std::string_view Trim(std::string_view text);
std::string ToLower(std::string_view text);

// Turns each %XX into its byte.
std::string UnescapePercent(std::string_view text);

// The start of `text`, which does not end within a UTF-8 character.
std::string Leading(std::string_view text, size_t most_bytes);

// A user's value in quotes, cut short if it is long, for a message.
std::string Quoted(std::string_view value);

// Accepts only the whole text.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

void AppendInteger(int64_t value, std::string& out);
// With zeros in front. The value may not be negative.
void AppendPadded(int64_t value, size_t digits, std::string& out);

struct Character {
  int32_t code;  // Negative for a byte that starts no character of UTF-8.
  size_t bytes;
};

// `text` may not be empty.
Character FirstCharacter(std::string_view text);
void AppendCharacter(int32_t code, std::string& out);

// Java sees text as UTF-16, so Hudi's hashes, key ranges and properties files do too.
// `visit` gets each code unit of `utf8`, and each stray byte as it is.
template <typename Visit>
void ForEachUtf16Unit(std::string_view utf8, const Visit& visit) {
  while (!utf8.empty()) {
    const uint8_t lead = utf8[0];
    const auto [code, bytes] = lead < 0x80 ? Character{lead, 1} : FirstCharacter(utf8);
    if (code >= 0x10000) visit(static_cast<char16_t>(0xD800 + ((code - 0x10000) >> 10)));
    visit(static_cast<char16_t>(code >= 0x10000 ? 0xDC00 + (code & 0x3FF)
                                : code < 0      ? lead
                                                : code));
    utf8.remove_prefix(bytes);
  }
}

// Half of a surrogate pair becomes U+FFFD.
std::string Utf16ToUtf8(std::u16string_view utf16);

// Whether `left` sorts before `right` as Java's String.compareTo has it.
bool LessInUtf16(std::string_view left, std::string_view right);

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsAscii(std::string_view text);
bool IsUtf8(std::string_view text);

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

// The one of `known` that `typed` is most likely a slip for. Empty if none is near enough.
std::string NearestName(std::string_view typed, const std::vector<std::string>& known,
                        size_t most_edits = 3);

// " (did you mean NAME?)", or nothing.
std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known);

// Standard, padded base64. Arrow's is too slow for megabytes of Bloom filter in each footer, and
// does not report bad input.
std::string Base64Encode(std::string_view bytes);
std::optional<std::string> Base64Decode(std::string_view text);

}  // namespace weir::inline base
