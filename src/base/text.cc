#include "base/text.h"

#include <arrow/util/utf8.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace weir::inline base {

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (text.empty()) return parts;
  for (size_t start = 0;;) {
    const size_t end = text.find(separator, start);
    parts.emplace_back(text.substr(start, end - start));
    if (end == std::string_view::npos) return parts;
    start = end + 1;
  }
}

std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string& part : Split(text, ',')) {
    if (!Trim(part).empty()) items.emplace_back(Trim(part));
  }
  return items;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) joined += separator;
    joined += parts[i];
  }
  return joined;
}

std::string_view Trim(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string UnescapePercent(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = 0;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() &&
        std::from_chars(&text[at + 1], &text[at] + 3, byte, 16).ptr == &text[at] + 3;
    plain += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

std::string Leading(std::string_view text, size_t most_bytes) {
  if (text.size() <= most_bytes) return std::string(text);
  size_t end = most_bytes;
  while (end > 0 && (static_cast<uint8_t>(text[end]) & 0xC0) == 0x80) --end;
  return std::string(text.substr(0, end));
}

std::string Quoted(std::string_view value) {
  const std::string shown = Leading(value, 80);
  return "'" + shown + (shown.size() < value.size() ? "...'" : "'");
}

void AppendInteger(int64_t value, std::string& out) {
  std::array<char, 20> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
}

void AppendPadded(int64_t value, size_t digits, std::string& out) {
  const size_t start = out.size();
  AppendInteger(value, out);
  if (out.size() - start < digits) out.insert(start, digits - (out.size() - start), '0');
}

Character FirstCharacter(std::string_view text) {
  int32_t code = -1;
  const auto bytes =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return {code, bytes > 0 ? static_cast<size_t>(bytes) : 1};
}

void AppendCharacter(int32_t code, std::string& out) {
  std::array<uint8_t, 4> bytes{};
  out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

std::string Utf16ToUtf8(std::u16string_view utf16) {
  std::string utf8;
  for (size_t at = 0; at < utf16.size(); ++at) {
    int32_t code = utf16[at];
    if ((code & 0xFC00) == 0xD800 && at + 1 < utf16.size() && (utf16[at + 1] & 0xFC00) == 0xDC00)
      code = 0x10000 + ((code & 0x3FF) << 10) + (utf16[++at] & 0x3FF);
    AppendCharacter(utf8proc_codepoint_valid(code) ? code : 0xFFFD, utf8);
  }
  return utf8;
}

bool LessInUtf16(std::string_view left, std::string_view right) {
  const auto [l, r] = std::ranges::mismatch(left, right);
  if (l == left.end() || r == right.end()) return left.size() < right.size();
  // Surrogate pairs (lead bytes F0 and up) sort below U+E000..U+FFFF (lead bytes EE and EF).
  const auto rank = [](char c) {
    const int byte = static_cast<uint8_t>(c);
    return byte == 0xEE || byte == 0xEF ? byte + 0x100 : byte;
  };
  return rank(*l) < rank(*r);
}

bool IsAscii(std::string_view text) {
  uint64_t seen = 0;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, &text[at], sizeof word);
    seen |= word;
  }
  for (; at < text.size(); ++at) seen |= static_cast<uint8_t>(text[at]);
  return (seen & 0x8080808080808080) == 0;
}

bool IsUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(text);
}

namespace {

// How many letters must be added, dropped, replaced or swapped with their neighbour.
size_t EditDistance(std::string_view left, std::string_view right) {
  std::vector<size_t> before_last(right.size() + 1);
  std::vector<size_t> last(right.size() + 1);
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t l = 1; l <= left.size(); ++l) {
    before_last.swap(last);
    last.swap(row);
    row[0] = l;
    for (size_t r = 1; r <= right.size(); ++r) {
      const size_t replaced = last[r - 1] + (left[l - 1] == right[r - 1] ? 0 : 1);
      row[r] = std::min({last[r] + 1, row[r - 1] + 1, replaced});
      if (l > 1 && r > 1 && left[l - 1] == right[r - 2] && left[l - 2] == right[r - 1])
        row[r] = std::min(row[r], before_last[r - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string NearestName(std::string_view typed, const std::vector<std::string>& known,
                        size_t most_edits) {
  constexpr size_t kLongestName = 256;
  if (typed.size() > kLongestName) return "";
  const std::string wanted = ToLower(typed);
  size_t too_far = std::min(typed.size() / 3, most_edits) + 1;
  std::string nearest;
  for (const std::string& name : known) {
    if (name.size() > kLongestName) continue;
    const size_t distance = EditDistance(wanted, ToLower(name));
    if (distance >= too_far) continue;
    too_far = distance;
    nearest = name;
  }
  return nearest;
}

std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known) {
  const std::string nearest = NearestName(typed, known);
  return nearest.empty() ? "" : " (did you mean " + nearest + "?)";
}

namespace {

constexpr std::string_view kAlphabet =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
constexpr uint32_t kNotADigit = 0x80;

constexpr std::array<uint8_t, 256> kDigitValues = [] {
  std::array<uint8_t, 256> values{};
  values.fill(kNotADigit);
  for (size_t i = 0; i < kAlphabet.size(); ++i) values[static_cast<uint8_t>(kAlphabet[i])] = i;
  return values;
}();

}  // namespace

std::string Base64Encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  char* out = text.data();
  const auto byte = [&](size_t at) -> uint32_t {
    return at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0;
  };
  for (size_t at = 0; at < bytes.size(); at += 3, out += 4) {
    const uint32_t group = byte(at) << 16 | byte(at + 1) << 8 | byte(at + 2);
    out[0] = kAlphabet[group >> 18];
    out[1] = kAlphabet[group >> 12 & 63];
    if (at + 1 < bytes.size()) out[2] = kAlphabet[group >> 6 & 63];
    if (at + 2 < bytes.size()) out[3] = kAlphabet[group & 63];
  }
  return text;
}

std::optional<std::string> Base64Decode(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  text.remove_suffix(text.ends_with("==") ? 2 : (text.ends_with('=') ? 1 : 0));
  std::string bytes((text.size() + 3) / 4 * 3, '\0');
  char* out = bytes.data();
  uint32_t seen = 0;
  const auto digit = [&](size_t at) -> uint32_t {
    const uint32_t value = at < text.size() ? kDigitValues[static_cast<uint8_t>(text[at])] : 0;
    seen |= value;
    return value;
  };
  for (size_t at = 0; at < text.size(); at += 4, out += 3) {
    const uint32_t group =
        digit(at) << 18 | digit(at + 1) << 12 | digit(at + 2) << 6 | digit(at + 3);
    out[0] = static_cast<char>(group >> 16);
    out[1] = static_cast<char>(group >> 8);
    out[2] = static_cast<char>(group);
  }
  if ((seen & kNotADigit) != 0) return std::nullopt;
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

}  // namespace weir::inline base
