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

// Java sees text as UTF-16, so Hudi's hashes, key ranges and properties files do too.
// `visit` gets each code unit of `utf8`.
template <typename Visit>
void ForEachUtf16Unit(std::string_view utf8, const Visit& visit) {
  for (size_t at = 0; at < utf8.size();) {
    uint32_t code = static_cast<uint8_t>(utf8[at++]);
    if (code >= 0xC0) {
      int following = code >= 0xF0 ? 3 : (code >= 0xE0 ? 2 : 1);
      code &= 0x3FU >> following;
      for (; following > 0 && at < utf8.size(); --following) {
        code = code << 6 | (static_cast<uint8_t>(utf8[at++]) & 0x3FU);
      }
    }
    if (code < 0x10000) {
      visit(static_cast<char16_t>(code));
    } else {
      visit(static_cast<char16_t>(0xD800 + ((code - 0x10000) >> 10)));
      visit(static_cast<char16_t>(0xDC00 + (code & 0x3FF)));
    }
  }
}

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
