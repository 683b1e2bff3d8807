#pragma once

#include <cstdint>

namespace weir {

enum class Operation : uint8_t { kUpsert, kAppend, kDelete };

}  // namespace weir
