#include "storage/local/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>

namespace weir::inline storage {

namespace fs = std::filesystem;

Status SystemError(std::string_view action, const fs::path& path, int code) {
  return ErrnoError(code, Concat("cannot ", action, " ", path.string(), ": ",
                                 std::generic_category().message(code)));
}

Result<PinnedPath> LocalFiles::Pin(const fs::path& path) const {
  if (root_.empty()) return PinnedPath{path};
  FileDescriptor pin(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (pin.closed()) return SystemError("open", path, errno == ENOTDIR ? ENOENT : errno);
  std::string pinned = Concat("/proc/self/fd/", pin.fd());
  std::error_code error;
  const fs::path place = fs::read_symlink(pinned, error);
  if (error) return MakeError(ErrorKind::kSystem, "cannot read /proc: " + error.message());
  if (!(place / "").string().starts_with((fs::path(root_) / "").string()))
    return Unsupported(path.string(), " leads out of ", root_,
                       "; move what it stands for in there");
  return PinnedPath{std::move(pinned), std::move(pin)};
}

Result<PinnedPath> LocalFiles::PinName(const fs::path& path) const {
  if (root_.empty()) return PinnedPath{path};
  ARROW_ASSIGN_OR_RAISE(PinnedPath pinned, Pin(path.parent_path()));
  pinned.path += "/" + path.filename().string();
  return pinned;
}

Result<FileDescriptor> LocalFiles::Open(const fs::path& path, std::string_view action) const {
  ARROW_ASSIGN_OR_RAISE(const PinnedPath pinned, Pin(path));
  FileDescriptor file(open(pinned.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.closed()) return SystemError(action, path);
  return file;
}

Result<FileDescriptor> LocalFiles::CreateExclusively(const fs::path& path) const {
  ARROW_ASSIGN_OR_RAISE(const PinnedPath pinned, PinName(path));
  FileDescriptor file(open(pinned.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.closed() && errno != EEXIST) return SystemError("create", path);
  return file;
}

Status LocalFiles::SyncFolder(const fs::path& folder) const {
  ARROW_ASSIGN_OR_RAISE(const FileDescriptor opened, Open(folder.empty() ? "." : folder, "sync"));
  return fsync(opened.fd()) == 0 ? Status::OK() : SystemError("sync", folder);
}

Status LocalFiles::MakeFoldersFor(const fs::path& path) const {
  const fs::path folder = path.parent_path();
  if (folder.empty() || access(folder.c_str(), F_OK) == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(MakeFoldersFor(folder));
  ARROW_ASSIGN_OR_RAISE(const PinnedPath pinned, PinName(folder));
  if (mkdir(pinned.c_str(), 0777) != 0 && errno != EEXIST) return SystemError("create", folder);
  return SyncFolder(folder.parent_path());
}

Result<bool> LocalFiles::Name(int (*call)(const char*, const char*), const fs::path& from,
                              const fs::path& to) const {
  ARROW_ASSIGN_OR_RAISE(const PinnedPath source, PinName(from));
  ARROW_ASSIGN_OR_RAISE(const PinnedPath target, PinName(to));
  if (call(source.c_str(), target.c_str()) == 0) return true;
  if (errno == EEXIST) return false;
  return SystemError("create", to);
}

Status LocalFiles::Unlink(const fs::path& path) const {
  const Result<PinnedPath> pinned = PinName(path);
  if (!pinned.ok())
    return Is(ErrorKind::kNotFound, pinned.status()) ? Status::OK() : pinned.status();
  if (unlink(pinned->c_str()) == 0 || errno == ENOENT) return Status::OK();
  return SystemError("delete", path);
}

Status LocalFiles::UnlinkChecksumOf(const fs::path& path) const {
  const std::string name = "." + path.filename().string() + ".crc";
  return name.size() > NAME_MAX ? Status::OK() : Unlink(path.parent_path() / name);
}

Status LocalFiles::UnlinkWithChecksum(const fs::path& path) const {
  ARROW_RETURN_NOT_OK(UnlinkChecksumOf(path));
  return Unlink(path);
}

}  // namespace weir::inline storage
