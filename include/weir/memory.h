#pragma once

#include <arrow/status.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace weir {

constexpr int64_t kUnlimitedMemory = std::numeric_limits<int64_t>::max();

// docs/reference/memory.md says how the budget is spent.
struct MemoryOptions {
  // The most that Weir adds to the process: 128 MiB or more, or kUnlimitedMemory. The default is
  // half of the cgroup's limit or of RAM, whichever is less.
  std::optional<int64_t> memory_bytes;
  // A folder on a disk, for what does not fit. The default is the system's temporary folder.
  std::string spill_dir;
  // The most that may be in there at once. By default the disk sets the limit.
  std::optional<int64_t> spill_limit_bytes;
};

// Sets the one budget that all tables of the process share, replacing all earlier options. Call it
// between reads and writes: one that is running may fail if the budget shrinks under it.
arrow::Status ConfigureMemory(const MemoryOptions& options);

}  // namespace weir
