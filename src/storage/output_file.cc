#include "storage/output_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <optional>

#include "base/local_path.h"
#include "base/random.h"
#include "base/text.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// Where links end, whether or not there is a file. Empty if one of them stands for a descriptor, as
// /dev/stdout does, or they go in a circle.
std::optional<fs::path> EndOfLinks(fs::path path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code is_no_link;
    const fs::path next = fs::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    struct statfs system{};
    if (statfs(path.parent_path().c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
      break;
    path = path.parent_path() / next;
  }
  return std::nullopt;
}

// Gives `file` the owner, mode and access list of the one at `path`. What was meant for a group
// that it cannot have is left out, and so is all but the owner's if the list cannot be copied.
void CopyAccess(const fs::path& path, const struct stat& old, int file) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  const bool has_group = fchown(file, old.st_uid, old.st_gid) == 0 ||
                         fchown(file, static_cast<uid_t>(-1), old.st_gid) == 0;
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(path.c_str(), kAccessList, list.data(), list.size());
  mode_t kept = has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO;
  if (size <= 0 || !has_group) {
    fremovexattr(file, kAccessList);  // One that it has from its folder.
  } else if (fsetxattr(file, kAccessList, list.data(), size, 0) != 0) {
    kept = S_IRWXU;
  }
  fchmod(file, old.st_mode & kept);  // Some file systems have no modes.
}

}  // namespace

Result<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& name) {
  using arrow::internal::FileDescriptor;
  ARROW_ASSIGN_OR_RAISE(const std::string path, LocalPath(name));
  std::unique_ptr<OutputFile> out(new OutputFile(name));
  struct stat old{};
  out->replaces_ = stat(path.c_str(), &old) == 0;
  // The kernel may refuse to follow a stranger's link, and then so do we.
  if (!out->replaces_ && errno != ENOENT) return InvalidInput(out->Failure().message());
  const std::optional<fs::path> target = EndOfLinks(path);
  if (!target || (out->replaces_ && !S_ISREG(old.st_mode))) {
    // Whoever opened a descriptor's file has emptied it, or wants it added to.
    const int mode = S_ISREG(old.st_mode) ? O_APPEND : 0;
    out->file_ = FileDescriptor(open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC | mode));
    if (out->file_.closed()) return InvalidInput(out->Failure().message());
    return out;
  }
  out->target_ = *target;
  constexpr size_t kMostNameBytes = 200;  // A file system allows 255.
  const fs::path staged =
      target->parent_path() / Concat(Leading(target->filename().native(), kMostNameBytes), ".",
                                     Random().NextUuid(), ".partial");
  out->file_ = FileDescriptor(
      open(staged.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, out->replaces_ ? 0600 : 0666));
  if (out->file_.closed()) return InvalidInput(out->Failure().message());
  out->staged_ = staged;
  if (out->replaces_) CopyAccess(*target, old, out->file_.fd());
  return out;
}

OutputFile::~OutputFile() {
  if (is_staged()) unlink(staged_.c_str());
}

Status OutputFile::Finish() {
  // Otherwise a power cut could leave neither the old content nor the new.
  if (is_staged() && replaces_ && fdatasync(file_.fd()) != 0) return Failure();
  if (close(file_.Detach()) != 0) return Failure();
  if (is_staged() && rename(staged_.c_str(), target_.c_str()) != 0) return Failure();
  staged_.clear();
  return Status::OK();
}

Status OutputFile::Failure() const {
  return Status::IOError("cannot write ", name_, ": ", std::generic_category().message(errno));
}

}  // namespace weir
