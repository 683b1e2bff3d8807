#include "storage/output_file.h"

#include <arrow/io/interfaces.h>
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
#include "base/units.h"
#include "memory/byte_buffer.h"

namespace weir::inline storage {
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

namespace {

class GatheredWrites : public arrow::io::OutputStream {
 public:
  GatheredWrites(FileMaker make, arrow::MemoryPool* pool)
      : make_(std::move(make)), pending_(pool) {}

  Status Write(const void* data, int64_t size) override {
    constexpr int64_t kSmallBytes = 32 * kKiB;
    position_ += size;
    if (size >= kSmallBytes || pending_.size() >= kSmallBytes) ARROW_RETURN_NOT_OK(PassPending());
    if (size >= kSmallBytes) return file_->Write(data, size);
    return Guarded([&] {
      pending_.Append({static_cast<const char*>(data), static_cast<size_t>(size)});
      return Status::OK();
    });
  }

  Status Flush() override { return PassPending(); }

  Status Close() override {
    ARROW_RETURN_NOT_OK(PassPending());
    return file_->Close();
  }

  Result<int64_t> Tell() const override { return position_; }
  bool closed() const override { return file_ != nullptr && file_->closed(); }

 private:
  Status PassPending() {
    if (file_ == nullptr) ARROW_RETURN_NOT_OK(make_().Value(&file_));
    if (pending_.size() > 0) ARROW_RETURN_NOT_OK(file_->Write(pending_.view()));
    pending_.Clear();
    return Status::OK();
  }

  FileMaker make_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  ByteBuffer pending_;
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::OutputStream> GatherSmallWrites(FileMaker make,
                                                           arrow::MemoryPool* pool) {
  return std::make_shared<GatheredWrites>(std::move(make), pool);
}

}  // namespace weir::inline storage
