#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string_view>

#include "base/errors.h"

// A parser may refuse any input. It may not crash, throw, hang, take memory without bound, or
// return something invalid.
namespace weir::fuzz {

inline std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void Require(bool holds, std::string_view otherwise) {
  if (holds) return;
  std::cerr << "Broken promise: " << otherwise << '\n';
  std::abort();
}

inline void RequireOk(const Status& status) { Require(status.ok(), status.message()); }

// Bytes in memory can only be damaged or unsupported, and the error must say which.
inline void RequireOkOrRefused(const Status& status) {
  Require(status.ok() || KindOf(status) == ErrorKind::kCorrupt ||
              KindOf(status) == ErrorKind::kUnsupported,
          status.message());
}

}  // namespace weir::fuzz
