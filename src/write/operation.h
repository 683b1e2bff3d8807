#pragma once

#include <array>
#include <cstdint>

namespace weir::write {

enum class Operation : uint8_t { kUpsert, kAppend, kDelete, kOverwritePartitions, kOverwriteTable };

inline bool Overwrites(Operation operation) { return operation >= Operation::kOverwritePartitions; }

inline const char* HudiName(Operation operation) {
  constexpr std::array kNames = {"UPSERT", "INSERT", "DELETE", "INSERT_OVERWRITE",
                                 "INSERT_OVERWRITE_TABLE"};
  return kNames.at(static_cast<size_t>(operation));
}

}  // namespace weir::write
