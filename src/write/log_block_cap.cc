#include "write/log_block_cap.h"

#include <algorithm>

#include "weir/memory.h"

namespace weir {

int64_t LogBlockCap(const Tuning& tuning, int64_t budget_bytes, int threads) {
  constexpr int64_t kFloorBytes = 16 * kMiB;  // Smaller blocks would slow down every read.
  constexpr double kShareOfTasks = 0.4;
  if (budget_bytes == kUnlimitedMemory) return tuning.log_block_bytes;
  const double per_task = static_cast<double>(budget_bytes) * kShareOfTasks / threads;
  const auto cap = static_cast<int64_t>(per_task * tuning.log_append_fraction);
  return std::min(tuning.log_block_bytes, std::max(kFloorBytes, cap));
}

}  // namespace weir
