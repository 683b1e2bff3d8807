#include <algorithm>
#include <bit>
#include <clocale>
#include <cwchar>
#include <format>

#include "base/text.h"
#include "cli/output/streams.h"

namespace weir::cli {
namespace {

// Empty if `text` does not start with UTF-8.
std::string_view FirstCharacter(std::string_view text) {
  const int length = std::countl_one(static_cast<uint8_t>(text[0]));
  if (length == 0) return text.substr(0, 1);
  return IsUtf8(text.substr(0, length)) ? text.substr(0, length) : "";
}

uint32_t CodePointOf(std::string_view character) {
  uint32_t code = static_cast<uint8_t>(character[0]);
  if (character.size() > 1) code &= 0x7FU >> character.size();
  for (const char c : character.substr(1)) code = code << 6 | (static_cast<uint8_t>(c) & 0x3FU);
  return code;
}

// C1, Unicode's bidirectional controls, and its line and paragraph separators.
bool IsWideControl(uint32_t code) {
  return (code >= 0x80 && code <= 0x9F) || code == 0x061C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string SpellOut(std::string_view text, std::string_view line_feed) {
  std::string printable;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const std::string_view character = FirstCharacter(text);
    if (lead == '\n') {
      printable += line_feed;
    } else if (lead < 0x20 || lead == 0x7F || character.empty()) {
      printable += std::format("\\x{:02x}", lead);
    } else if (IsWideControl(CodePointOf(character))) {
      printable += std::format("\\u{:04x}", CodePointOf(character));
    } else {
      printable += character;
    }
    text.remove_prefix(std::max<size_t>(character.size(), 1));
  }
  return printable;
}

// Null if the system has none.
locale_t Utf8Locale() {
  for (const char* name : {"C.UTF-8", "en_US.UTF-8", ""}) {
    if (locale_t found = newlocale(LC_CTYPE_MASK, name, nullptr)) return found;
  }
  return nullptr;
}

}  // namespace

std::string Printable(std::string_view text) { return SpellOut(text, "\\n"); }

std::string PrintableLines(std::string_view text) { return SpellOut(text, "\n"); }

size_t DisplayWidth(std::string_view text) {
  if (IsAscii(text)) return text.size();
  static locale_t utf8 = Utf8Locale();
  locale_t usual = uselocale(utf8);
  size_t width = 0;
  while (!text.empty()) {
    const std::string_view character = FirstCharacter(text);
    const int cells =
        character.empty() ? -1 : wcwidth(static_cast<wchar_t>(CodePointOf(character)));
    width += cells < 0 ? 1 : cells;
    text.remove_prefix(std::max<size_t>(character.size(), 1));
  }
  uselocale(usual);
  return width;
}

}  // namespace weir::cli
