#include <utf8proc.h>

#include <format>

#include "base/text.h"
#include "cli/output/streams.h"

namespace weir::cli {
namespace {

// C1, Unicode's bidirectional controls, and its line and paragraph separators.
bool IsWideControl(int32_t code) {
  return (code >= 0x80 && code <= 0x9F) || code == 0x061C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string SpellOut(std::string_view text, std::string_view line_feed) {
  std::string printable;
  while (!text.empty()) {
    const auto lead = static_cast<uint8_t>(text[0]);
    const auto [code, bytes] = FirstCharacter(text);
    if (lead == '\n') {
      printable += line_feed;
    } else if (code < 0x20 || code == 0x7F) {
      printable += std::format("\\x{:02x}", lead);
    } else if (IsWideControl(code)) {
      printable += std::format("\\u{:04x}", code);
    } else {
      printable += text.substr(0, bytes);
    }
    text.remove_prefix(bytes);
  }
  return printable;
}

}  // namespace

std::string Printable(std::string_view text) { return SpellOut(text, "\\n"); }

std::string PrintableLines(std::string_view text) { return SpellOut(text, "\n"); }

size_t DisplayWidth(std::string_view text) {
  if (IsAscii(text)) return text.size();
  size_t width = 0;
  while (!text.empty()) {
    const auto [code, bytes] = FirstCharacter(text);
    width += code < 0 ? 1 : utf8proc_charwidth(code);
    text.remove_prefix(bytes);
  }
  return width;
}

}  // namespace weir::cli
