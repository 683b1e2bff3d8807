#include "hudi/properties/java_properties.h"

#include <format>

#include "base/hash.h"
#include "base/text.h"

namespace weir::hudi {
namespace {

constexpr std::string_view kEscapedLetters = "tnrf";
constexpr std::string_view kEscapedControls = "\t\n\r\f";

// A comment, so that Hudi drops it when it rewrites the file. It goes on with the size and the
// checksum of all that follows them.
constexpr std::string_view kChecksumComment = "#weir.crc32.v1:";

// People edit these files, which nearly always changes their size. Damage keeps it, or cuts a line.
Status VerifyChecksumComment(std::string_view text) {
  if (!text.starts_with(kChecksumComment)) return Status::OK();
  text.remove_prefix(kChecksumComment.size());
  const std::string_view rest = text.substr(std::min(2 * kHex32Digits, text.size()));
  const bool is_edited = !text.starts_with(Hex32(rest.size())) && rest.ends_with('\n');
  if (is_edited || text.starts_with(Hex32(rest.size()) + Hex32(Crc32(rest)))) return Status::OK();
  return Corrupt("it is damaged: it does not match its checksum; restore it from a backup or, if ",
                 "you have edited it, delete its first line");
}

// Half of a surrogate pair has no UTF-8. Java's encoder also puts '?' for it.
void ReplaceUnpairedSurrogates(std::u16string& text) {
  const auto is_high = [](char16_t unit) { return (unit & 0xFC00) == 0xD800; };
  const auto is_low = [](char16_t unit) { return (unit & 0xFC00) == 0xDC00; };
  for (size_t at = 0; at < text.size(); ++at) {
    if (is_high(text[at]) && at + 1 < text.size() && is_low(text[at + 1])) {
      ++at;
    } else if (is_high(text[at]) || is_low(text[at])) {
      text[at] = '?';
    }
  }
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  // Moves past blank lines and comments; returns whether an entry follows.
  bool FindEntry() {
    while (true) {
      SkipAnyOf(" \t\f\r\n");
      if (!AtAnyOf("#!")) return !rest_.empty();
      rest_.remove_prefix(std::min(rest_.find_first_of("\r\n"), rest_.size()));
    }
  }

  void SkipSeparator() {
    SkipAnyOf(" \t\f");
    if (AtAnyOf("=:")) rest_.remove_prefix(1);
    SkipAnyOf(" \t\f");
  }

  Result<std::string> TakeUntil(std::string_view stops) {
    std::u16string text;
    while (!rest_.empty() && !AtAnyOf(stops)) {
      const char c = Take();
      if (c != '\\') {
        text += static_cast<uint8_t>(c);
      } else if (!rest_.empty()) {
        ARROW_RETURN_NOT_OK(TakeEscape(text));
      }
    }
    ReplaceUnpairedSurrogates(text);
    return Utf16ToUtf8(text);
  }

 private:
  Status TakeEscape(std::u16string& text) {
    const char c = Take();
    if (c == '\r' || c == '\n') {
      if (c == '\r' && AtAnyOf("\n")) Take();
      SkipAnyOf(" \t\f");
    } else if (c == 'u') {
      uint16_t unit = 0;
      const std::string_view hex = rest_.substr(0, 4);
      if (std::from_chars(hex.data(), hex.data() + hex.size(), unit, 16).ptr - hex.data() != 4) {
        return Corrupt("bad \\u escape");
      }
      rest_.remove_prefix(4);
      text += static_cast<char16_t>(unit);
    } else {
      const size_t letter = kEscapedLetters.find(c);
      text += static_cast<uint8_t>(letter == std::string_view::npos ? c : kEscapedControls[letter]);
    }
    return Status::OK();
  }

  bool AtAnyOf(std::string_view set) const {
    return !rest_.empty() && set.find(rest_[0]) != std::string_view::npos;
  }

  void SkipAnyOf(std::string_view set) {
    while (AtAnyOf(set)) Take();
  }

  char Take() {
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  std::string_view rest_;
};

void AppendEscaped(std::string_view text, std::string& out) {
  ForEachUtf16Unit(text, [&](char16_t unit) {
    if (unit < 0x20 || unit > 0x7E) {
      out += std::format("\\u{:04X}", static_cast<int>(unit));
      return;
    }
    const char c = static_cast<char>(unit);
    if (std::string_view("\\=:#! ").find(c) != std::string_view::npos) out += '\\';
    out += c;
  });
}

}  // namespace

Result<Properties> ParseProperties(std::string_view latin1) {
  ARROW_RETURN_NOT_OK(VerifyChecksumComment(latin1));
  Properties properties;
  for (Scanner scanner(latin1); scanner.FindEntry();) {
    ARROW_ASSIGN_OR_RAISE(const std::string key, scanner.TakeUntil("=: \t\f\r\n"));
    scanner.SkipSeparator();
    ARROW_ASSIGN_OR_RAISE(properties[key], scanner.TakeUntil("\r\n"));
  }
  return properties;
}

std::string FormatProperties(const Properties& properties) {
  std::string text = "\n";
  for (const auto& [key, value] : properties) {
    AppendEscaped(key, text);
    text += '=';
    AppendEscaped(value, text);
    text += '\n';
  }
  return Concat(kChecksumComment, Hex32(text.size()), Hex32(Crc32(text)), text);
}

std::string PropertyOr(const Properties& properties, std::string_view key,
                       std::string_view fallback) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string(fallback) : found->second;
}

bool IsTrue(const Properties& properties, std::string_view key) {
  return ToLower(PropertyOr(properties, key)) == "true";
}

}  // namespace weir::hudi
