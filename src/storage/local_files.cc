#include "storage/local_files.h"

#include <arrow/util/io_util.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weir {

namespace fs = std::filesystem;

Status SystemError(std::string_view action, const fs::path& path, int code) {
  return MakeError(
      code == ENOENT ? ErrorKind::kNotFound : ErrorKind::kSystem,
      Concat("cannot ", action, " ", path.string(), ": ", std::generic_category().message(code)));
}

Status SyncFolder(const fs::path& folder) {
  const arrow::internal::FileDescriptor descriptor(
      open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (descriptor.closed() || fsync(descriptor.fd()) != 0) return SystemError("sync", folder);
  return Status::OK();
}

Status MakeFoldersFor(const fs::path& path) {
  const fs::path folder = path.parent_path();
  if (folder.empty() || access(folder.c_str(), F_OK) == 0) return Status::OK();
  ARROW_RETURN_NOT_OK(MakeFoldersFor(folder));
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) return SystemError("create", folder);
  return SyncFolder(folder.parent_path());
}

Status UnlinkChecksumOf(const fs::path& path) {
  const fs::path checksum = path.parent_path() / ("." + path.filename().string() + ".crc");
  if (unlink(checksum.c_str()) == 0 || errno == ENOENT || errno == ENAMETOOLONG)
    return Status::OK();
  return SystemError("delete", checksum);
}

Status UnlinkFile(const fs::path& path) {
  ARROW_RETURN_NOT_OK(UnlinkChecksumOf(path));
  return unlink(path.c_str()) == 0 || errno == ENOENT ? Status::OK() : SystemError("delete", path);
}

}  // namespace weir
