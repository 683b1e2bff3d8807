#include "write/task_memory.h"

#include <algorithm>

#include "format/base_file_writer.h"

namespace weir {
namespace {

// The meta columns of a log record, but for the key and the partition.
constexpr int64_t kLogMetaBytes = 128;

int64_t MostLogBytes(const GroupChanges& group) {
  const int64_t meta = kLogMetaBytes + std::ssize(group.slice.group.partition);
  return (2 * group.changes.CountBytes()) + (group.changes.CountRows() * meta);
}

}  // namespace

int64_t TaskBytes(const WriteTask& task, const Snapshot& snapshot, const WorkSizes& sizes,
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
    output = std::max(output, BaseFileWriter::NeededBytes(snapshot.schema, sizes));
  }
  // The other half is for merging runs, and for the chunks on their way.
  return (sizes.task / 2) + output + (largest_row > sizes.chunk ? kCopiesOfRow * largest_row : 0);
}

}  // namespace weir
