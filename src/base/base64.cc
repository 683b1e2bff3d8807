#include "base/base64.h"

#include <array>
#include <cstdint>

namespace weir {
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

}  // namespace weir
