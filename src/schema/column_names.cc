#include "schema/column_names.h"

#include <utf8proc.h>

#include <algorithm>
#include <format>

#include "base/text.h"

namespace weir::schema {
namespace {

bool IsNameCharacter(int c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// With accents as characters of their own, and plain letters and spaces for fancy ones.
std::string Decomposed(std::string_view name) {
  if (IsAscii(name)) return std::string(name);
  uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const uint8_t*>(name.data()), std::ssize(name), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(name) : std::string(mapped, mapped + size);
}

}  // namespace

std::string StoredName(std::string_view name) {
  std::string stored;
  bool has_gap = false;
  ForEachUtf16Unit(Decomposed(name), [&](char16_t unit) {
    const bool is_accent = unit >= 0x300 && unit <= 0x36F;
    const bool is_gap =
        unit < 0x80 ? !IsNameCharacter(unit) : (unit >= 0x2000 && unit <= 0x206F) || unit == 0xFEFF;
    has_gap |= is_gap;
    if (is_accent || is_gap) return;
    if (std::exchange(has_gap, false) && !stored.empty()) stored += '_';
    stored += unit < 0x80 ? std::string(1, static_cast<char>(unit))
                          : std::format("u{:04x}", static_cast<int>(unit));
  });
  const bool starts_with_digit = !stored.empty() && stored[0] >= '0' && stored[0] <= '9';
  return starts_with_digit ? "_" + stored : stored;
}

std::vector<std::string> StoredPaths(std::vector<std::string> paths) {
  for (std::string& path : paths) {
    std::vector<std::string> parts = Split(path, '.');
    for (std::string& part : parts) part = StoredName(part);
    std::erase(parts, "");
    if (!parts.empty()) path = Join(parts, ".");
  }
  return paths;
}

std::string FoldedName(std::string_view name) { return ToLower(StoredName(name)); }

std::string CaselessName(std::string_view name) {
  constexpr size_t kEscapeSize = 5;
  const std::string stored = StoredName(name);
  std::u16string units;
  for (size_t at = 0; at < stored.size(); ++at) {
    uint16_t unit = 0;
    const bool is_escape =
        stored[at] == 'u' && at + kEscapeSize <= stored.size() &&
        std::from_chars(&stored[at + 1], &stored[at + kEscapeSize], unit, 16).ptr ==
            &stored[at + kEscapeSize] &&
        unit >= 0x80;
    units += is_escape ? unit : static_cast<char16_t>(stored[at]);
    if (is_escape) at += kEscapeSize - 1;
  }
  const std::string text = Utf16ToUtf8(units);
  if (IsAscii(text)) return "";
  std::string caseless;
  for (std::string_view rest = text; !rest.empty();) {
    const auto [code, bytes] = FirstCharacter(rest);
    // By way of the capital, since Greek has two small sigmas for one.
    AppendCharacter(utf8proc_tolower(utf8proc_toupper(code)), caseless);
    rest.remove_prefix(bytes);
  }
  return caseless;
}

NameIndex::NameIndex(const std::vector<std::string>& names) {
  for (int position = 0; const std::string& name : names) Add(name, position++);
}

void NameIndex::Add(std::string_view name, int position) {
  if (!exact_.emplace(name, position).second) return;
  if (std::string key = FoldedName(name); !key.empty()) folded_.emplace(std::move(key), position);
  if (std::string key = CaselessName(name); !key.empty())
    caseless_.emplace(std::move(key), position);
}

int NameIndex::Find(std::string_view name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  if (const auto found = folded_.find(FoldedName(name)); found != folded_.end())
    return found->second;
  if (caseless_.empty() || IsAscii(name)) return -1;
  const auto found = caseless_.find(CaselessName(name));
  return found != caseless_.end() ? found->second : -1;
}

bool IsSameName(std::string_view one, std::string_view other) {
  if (one == other) return true;
  if (const std::string key = FoldedName(one); !key.empty() && key == FoldedName(other))
    return true;
  if (IsAscii(one) && IsAscii(other)) return false;
  const std::string key = CaselessName(one);
  return !key.empty() && key == CaselessName(other);
}

bool IsSamePath(const std::string& typed, const std::string& stored) {
  const std::vector<std::string> parts = Split(stored, '.');
  return parts.size() == 1 ? IsSameName(typed, stored)
                           : std::ranges::equal(Split(typed, '.'), parts, IsSameName);
}

}  // namespace weir::schema
