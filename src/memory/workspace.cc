#include "memory/workspace.h"

#include <algorithm>

namespace weir::inline memory {

WorkSizes WorkSizes::For(const MemoryBudget& budget, int threads) {
  const int64_t for_tasks = budget.workable_bytes() / 100 * Admission::kMostPercent;
  // With less, runs get so small that they take several passes to merge. Fewer tasks run instead.
  const int64_t least = std::clamp(for_tasks / 2, 20 * kMiB, 64 * kMiB);
  return OfShare(
      budget.overrides().task_bytes.value_or(std::max(for_tasks / std::max(threads, 2), least)));
}

WorkSizes WorkSizes::OfShare(int64_t share) {
  constexpr int64_t kMostTaskBytes = 128 * kMiB;  // With more, nothing gets quicker.
  const int64_t task = std::min(share, kMostTaskBytes);
  return {.task = task,
          .run = task / 8,
          .chunk = task / 32,
          .merge = task / 4,
          .page = task / 1024,
          .reader = task / 4,
          .fetch = task / 8,
          .row_group = share / 8,
          .lookup = std::min(share / 6, 96 * kMiB)};
}

Result<Lease> Workspace::Admit(size_t tasks, int64_t task_bytes, int threads) const {
  return budget_.Admit(
      std::max(task_bytes, sizes_.task),
      static_cast<int>(std::min<size_t>(tasks, threads > 0 ? threads : executor_.threads())),
      executor_.cancelled());
}

int64_t Workspace::TasksThatFit(size_t tasks, int64_t task_bytes) const {
  const int64_t room = budget_.workable_bytes() / 100 * Admission::kMostPercent;
  return std::clamp<int64_t>(
      room / std::max(task_bytes, sizes_.task), 1,
      std::clamp<int64_t>(static_cast<int64_t>(tasks), 1, executor_.threads()));
}

}  // namespace weir::inline memory
