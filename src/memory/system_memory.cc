#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "base/forks.h"
#include "base/text.h"
#include "memory/budget.h"

namespace weir::inline memory {
namespace {

namespace fs = std::filesystem;

// Empty for a missing file and for "max".
std::optional<int64_t> NumberIn(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return ParseNumber<int64_t>(word);
}

}  // namespace

std::optional<int64_t> CgroupMemoryLimit(const fs::path& root) {
  constexpr int64_t kNoLimitFrom = int64_t{1} << 62;  // How version 1 says "max".
  std::optional<int64_t> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // A line is "number:controllers:path", and version 2 names no controllers.
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const auto controllers = SplitList(line.substr(first + 1, second - first - 1));
    const bool is_v2 = controllers.empty();
    if (!is_v2 && std::ranges::count(controllers, "memory") == 0) continue;
    const fs::path mount = root / (is_v2 ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    // In a container the path may be the host's, and the mount's top is then the process's group.
    for (fs::path group = fs::path(line.substr(second + 1)).relative_path();;
         group = group.parent_path()) {
      // Above memory.high a process is not killed, but is slowed until it all but stands still.
      for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        const auto limit = NumberIn(mount / group / file);
        if (limit && *limit < tightest.value_or(kNoLimitFrom)) tightest = limit;
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

int64_t UsableMemoryBytes() {
  const int64_t ram = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min(ram, CgroupMemoryLimit().value_or(ram));
}

// This is called often, so the file stays open.
int64_t ResidentBytes() {
  const int statm = OnePerProcess(
      [] { return std::make_unique<int>(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)); });
  std::array<char, 128> text{};
  if (pread(statm, text.data(), text.size() - 1, 0) <= 0) return 0;
  const auto pages = Split(text.data(), ' ');
  return pages.size() < 2 ? 0 : ParseNumber<int64_t>(pages[1]).value_or(0) * sysconf(_SC_PAGESIZE);
}

// getrusage would also count what the parent process held when it started us.
int64_t PeakResidentBytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace weir::inline memory
