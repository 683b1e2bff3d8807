#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace weir::inline memory {

// The tightest limit on the process's cgroup and those above it, in version 1 or 2. `root` stands
// for "/".
std::optional<int64_t> CgroupMemoryLimit(const std::filesystem::path& root = "/");

// The cgroup's limit or the machine's RAM, whichever is less.
int64_t UsableMemoryBytes();

// The process's RSS, now and at its peak. Both are 0 without /proc.
int64_t ResidentBytes();
int64_t PeakResidentBytes();

}  // namespace weir::inline memory
