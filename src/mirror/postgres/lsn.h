#pragma once

#include <format>

#include "base/errors.h"
#include "base/text.h"

namespace weir::mirror {

// A place in PostgreSQL's write-ahead log. What is at a position has every transaction whose commit
// record starts before it, and no other.
using Lsn = uint64_t;

inline std::string LsnToText(Lsn lsn) {
  return std::format("{:X}/{:X}", lsn >> 32, static_cast<uint32_t>(lsn));
}

// 0 for a text that is no LSN, as for null.
inline Lsn ParseLsn(std::string_view text) {
  Lsn lsn = 0;
  for (const std::string& half : Split(text, '/')) {
    uint32_t number = 0;
    std::from_chars(half.data(), half.data() + half.size(), number, 16);
    lsn = lsn << 32 | number;
  }
  return lsn;
}

}  // namespace weir::mirror
