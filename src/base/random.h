#pragma once

#include <cstdint>
#include <string>

namespace weir::inline base {

// The system's randomness; tests override it. Thread-safe.
class Random {
 public:
  virtual ~Random() = default;

  virtual uint64_t NextBits();

  // A version 4 UUID in its usual text form.
  std::string NextUuid();
};

}  // namespace weir::inline base
