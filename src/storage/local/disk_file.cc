
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arrow_internal.h"
#include "storage/local/files.h"

namespace weir::inline storage {
namespace {

class LocalDiskFile : public DiskFile {
 public:
  LocalDiskFile(LocalFiles files, std::string path)
      : files_(std::move(files)), path_(std::move(path)) {}

  // Closing is not enough if the process has forked meanwhile.
  ~LocalDiskFile() override {
    if (!held_.closed()) flock(held_.fd(), LOCK_UN);
  }

  const std::string& path() const override { return path_; }

  Glance Look() const override {
    const FileDescriptor file = files_.Open(path_).ValueOr(FileDescriptor());
    struct stat info{};
    if (file.closed() || fstat(file.fd(), &info) != 0) return {};
    using std::chrono::system_clock;
    const auto age = system_clock::now() - system_clock::from_time_t(info.st_mtime);
    Glance seen{std::string(64, '\0'), std::chrono::ceil<std::chrono::seconds>(age)};
    seen.start.resize(
        std::max<ssize_t>(pread(file.fd(), seen.start.data(), seen.start.size(), 0), 0));
    const bool is_free = flock(file.fd(), LOCK_SH | LOCK_NB) == 0;
    if (is_free || errno == EWOULDBLOCK) seen.is_held = !is_free;
    return seen;
  }

  Result<bool> TryHoldFolder() override {
    if (held_.closed()) {
      ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(path_ + "/"));
      ARROW_ASSIGN_OR_RAISE(held_, files_.Open(path_, "lock"));
    }
    if (flock(held_.fd(), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno == EWOULDBLOCK) return false;
    return SystemError("lock", path_);
  }

  Status CreateHeld(std::string_view content, const DiskFile& staged) override {
    ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(path_) & files_.UnlinkChecksumOf(path_) &
                        staged.Remove());
    ARROW_ASSIGN_OR_RAISE(held_, files_.CreateExclusively(staged.path()));
    if (!held_.closed()) errno = ENOSPC;  // A short write sets none.
    const bool is_written =
        !held_.closed() && flock(held_.fd(), LOCK_EX) == 0 &&
        write(held_.fd(), content.data(), content.size()) == std::ssize(content);
    Status status = is_written ? files_.Name(rename, staged.path(), path_).status()
                               : SystemError("create", path_);
    if (!status.ok()) std::ignore = staged.Remove();
    return status;
  }

  Result<bool> LinkTo(const DiskFile& target) const override {
    ARROW_RETURN_NOT_OK(files_.MakeFoldersFor(path_));
    return files_.Name(link, target.path(), path_);
  }

  Status Touch() const override {
    if (!held_.closed())
      return futimens(held_.fd(), nullptr) == 0 ? Status::OK() : SystemError("touch", path_);
    ARROW_ASSIGN_OR_RAISE(const PinnedPath pinned, files_.Pin(path_));
    return utimensat(AT_FDCWD, pinned.c_str(), nullptr, 0) == 0 ? Status::OK()
                                                                : SystemError("touch", path_);
  }

  Status Remove() const override { return files_.UnlinkWithChecksum(path_); }

 private:
  LocalFiles files_;
  std::string path_;
  FileDescriptor held_;
};

}  // namespace

std::unique_ptr<DiskFile> MakeDiskFile(LocalFiles files, std::string path) {
  return std::make_unique<LocalDiskFile>(std::move(files), std::move(path));
}

}  // namespace weir::inline storage
