#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::input {

// How a value stood in its file.
enum class Written : uint8_t { kBare, kQuoted, kJsonString, kJsonLiteral };

// Whether it means null in a column that is not a string: NA, null and the like.
bool IsNullWord(std::string_view text);

// Such as #DIV/0!.
bool IsSpreadsheetError(std::string_view text);

struct BooleanWord {
  enum Kind : uint8_t {
    kSure,    // true, false.
    kLikely,  // yes, n, t: only if a column has both values, since NO is also Norway.
    kOther,   // 1, off: only in a column that is known to be boolean.
  };
  bool value;
  Kind kind;
};

std::optional<BooleanWord> ReadBoolean(std::string_view text);

}  // namespace weir::input
