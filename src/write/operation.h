#pragma once

#include <cstdint>

namespace weir::write {

enum class Operation : uint8_t { kUpsert, kAppend, kDelete, kOverwritePartitions, kOverwriteTable };

inline bool Overwrites(Operation operation) { return operation >= Operation::kOverwritePartitions; }

}  // namespace weir::write
