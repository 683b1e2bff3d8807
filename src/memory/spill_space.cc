#include "memory/spill_space.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "base/units.h"

namespace weir::inline memory {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNamePrefix = ".weir-spill-";

std::string DefaultFolder() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): we never set it
  if (chosen != nullptr && *chosen != '\0') return chosen;
  // Spilling to a file system that lives in memory would free nothing.
  struct statfs system{};
  const bool in_memory = statfs("/tmp", &system) == 0 && system.f_type == TMPFS_MAGIC;
  return in_memory && access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

// On a file system without nameless files, a kill between creating a file and removing its name
// leaves it behind, empty. Removing the name of one that is in use does no harm.
void RemoveLeftovers(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().string().starts_with(kNamePrefix)) unlink(entry->path().c_str());
  }
}

// Closed, with errno set, on failure.
FileDescriptor CreateNameless(const std::string& folder) {
  FileDescriptor file(open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
  if (!file.closed()) return file;
  RemoveLeftovers(folder);
  std::string name = Concat(folder, "/", kNamePrefix, "XXXXXX");
  file = FileDescriptor(mkostemp(name.data(), O_CLOEXEC));
  if (!file.closed()) unlink(name.c_str());
  return file;
}

}  // namespace

Status SpillSpace::Configure(const std::string& folder, std::optional<int64_t> limit_bytes) {
  if (limit_bytes.value_or(0) < 0) return InvalidInput("the spill limit cannot be negative");
  std::string chosen = DefaultFolder();
  if (!folder.empty()) {
    std::error_code error;
    chosen = fs::absolute(folder, error);
    if (!error) fs::create_directories(chosen, error);
    if (!error && CreateNameless(chosen).closed()) error.assign(errno, std::generic_category());
    if (error) {
      return InvalidInput("cannot spill to ", folder, ": ", error.message(), "; give ",
                          Option("spill_dir"), " a folder that you can write to");
    }
    RemoveLeftovers(chosen);
  }
  const MutexLock lock(mutex_);
  folder_ = std::move(chosen);
  limit_ = limit_bytes;
  return Status::OK();
}

Result<FileDescriptor> SpillSpace::CreateFile() {
  FileDescriptor file = CreateNameless(folder());
  if (file.closed()) return Failure("create", errno);
  return file;
}

Status SpillSpace::Charge(int64_t bytes) {
  const MutexLock lock(mutex_);
  if (limit_ && used_ + bytes > *limit_) {
    return MakeError(
        ErrorKind::kSystem,
        Concat("the work does not fit in memory, nor in the spill limit of ", ByteSize(*limit_),
               "; raise ", Option("spill_limit"), " or ", Option("memory")));
  }
  used_ += bytes;
  ever_used_ += bytes;
  return Status::OK();
}

void SpillSpace::Refund(int64_t bytes) {
  const MutexLock lock(mutex_);
  used_ -= bytes;
  WEIR_ASSERT(used_ >= 0);
}

int64_t SpillSpace::used_bytes() const {
  const MutexLock lock(mutex_);
  return used_;
}

Status SpillSpace::Failure(std::string_view action, int error_number) const {
  return MakeError(
      ErrorKind::kSystem,
      Concat("cannot ", action, " a spill file in ", folder(), ": ",
             std::generic_category().message(error_number), "; make room there, choose another ",
             Option("spill_dir"), ", or raise ", Option("memory")));
}

std::string SpillSpace::folder() const {
  const MutexLock lock(mutex_);
  return folder_.empty() ? DefaultFolder() : folder_;
}

}  // namespace weir::inline memory
