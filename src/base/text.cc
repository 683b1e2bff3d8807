#include "base/text.h"

#include <algorithm>
#include <array>

namespace weir {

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

std::string Utf16ToUtf8(std::u16string_view utf16) {
  std::string utf8;
  for (size_t at = 0; at < utf16.size(); ++at) {
    uint32_t code = utf16[at];
    if ((code & 0xFC00) == 0xD800 && at + 1 < utf16.size()) {
      code = 0x10000 + ((code & 0x3FF) << 10) + (utf16[++at] & 0x3FFU);
    }
    if (code < 0x80) {
      utf8 += static_cast<char>(code);
      continue;
    }
    int following = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
    utf8 += static_cast<char>(0xFF80U >> following | code >> (6 * following));
    while (following-- > 0) utf8 += static_cast<char>(0x80 | (code >> (6 * following) & 0x3F));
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

}  // namespace weir
