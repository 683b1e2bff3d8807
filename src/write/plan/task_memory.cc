#include <algorithm>

#include "hudi/base_file/base_file_writer.h"
#include "weir/memory.h"
#include "write/plan/write_plan.h"

namespace weir::write {
namespace {

// The meta columns of a log record, but for the key and the partition.
constexpr int64_t kLogMetaBytes = 128;

int64_t MostLogBytes(const GroupChanges& group) {
  const int64_t meta = kLogMetaBytes + std::ssize(group.slice.group.partition);
  return (2 * group.changes.CountBytes()) + (group.changes.CountRows() * meta);
}

}  // namespace

int64_t TaskBytes(const WriteTask& task, const scan::Snapshot& snapshot, const WorkSizes& sizes,
                  int64_t log_block_cap) {
  const bool appends = snapshot.config.merge_on_read() &&
                       std::ranges::none_of(task.groups, &GroupChanges::needs_rewrite);
  int64_t largest_row = task.new_rows.LargestRowBytes();
  int64_t output = 0;
  for (const GroupChanges& group : task.groups) {
    largest_row = std::max(largest_row, group.changes.LargestRowBytes());
    if (appends) output = std::max(output, std::min(log_block_cap, MostLogBytes(group)));
  }
  if (!appends || task.new_rows.CountRows() > 0) {
    output = std::max(output, hudi::BaseFileWriter::NeededBytes(snapshot.schema, sizes));
  }
  // The other half is for merging runs, and for the chunks on their way.
  return (sizes.task / 2) + output +
         (largest_row > sizes.chunk ? pq::kCopiesOfRow * largest_row : 0);
}

int64_t LogBlockCap(const Tuning& tuning, int64_t budget_bytes, int threads) {
  constexpr int64_t kFloorBytes = 16 * kMiB;  // Smaller blocks would slow down every read.
  constexpr double kShareOfTasks = 0.4;
  if (budget_bytes == kUnlimitedMemory) return tuning.log_block_bytes;
  const double per_task = static_cast<double>(budget_bytes) * kShareOfTasks / threads;
  const auto cap = static_cast<int64_t>(per_task * tuning.log_append_fraction);
  return std::min(tuning.log_block_bytes, std::max(kFloorBytes, cap));
}

}  // namespace weir::write
