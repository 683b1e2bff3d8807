#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>

#include "base/arrow_internal.h"
#include "storage/location.h"

// What the parts of local storage share.
namespace weir::inline storage {

Status SystemError(std::string_view action, const std::filesystem::path& path, int code = errno);

// A path to give to a system call, for as long as this lives.
struct PinnedPath {
  std::string path;
  FileDescriptor pin;

  const char* c_str() const { return path.c_str(); }
};

// Reaches files by their paths, and with a root, only those beneath it. The kernel then resolves
// each path once, to a descriptor that opens nothing; it is asked where that lies, and all else
// goes through the descriptor. So a link that is swapped at any moment leads nowhere else.
class LocalFiles {
 public:
  LocalFiles() = default;
  // `root` must be canonical.
  explicit LocalFiles(std::string root) : root_(std::move(root)) {}

  // For a call that follows links to the end, such as open.
  Result<PinnedPath> Pin(const std::filesystem::path& path) const;
  // For a call that acts on the last name itself, such as unlink, rename, mkdir and O_EXCL.
  Result<PinnedPath> PinName(const std::filesystem::path& path) const;

  // A file or folder that exists. `action` is for the error.
  Result<FileDescriptor> Open(const std::filesystem::path& path,
                              std::string_view action = "open") const;
  // In a folder that exists. Returns a closed descriptor if the file does too.
  Result<FileDescriptor> CreateExclusively(const std::filesystem::path& path) const;

  // A new or deleted name survives a power cut only once its folder has been synced.
  Status SyncFolder(const std::filesystem::path& folder) const;

  Status MakeFoldersFor(const std::filesystem::path& path) const;

  // Gives a file another name with `link` or `rename`. Returns false if that name is taken.
  Result<bool> Name(int (*call)(const char*, const char*), const std::filesystem::path& from,
                    const std::filesystem::path& to) const;

  // No Unlink fails for a missing file.
  Status Unlink(const std::filesystem::path& path) const;
  // Hadoop keeps a checksum file beside each of its own, and fails to read a file that has changed
  // under it.
  Status UnlinkChecksumOf(const std::filesystem::path& path) const;
  Status UnlinkWithChecksum(const std::filesystem::path& path) const;

 private:
  std::string root_;
};

std::shared_ptr<Storage> MakeLocalStorage(LocalFiles files, std::string root,
                                          const StorageSetup& setup);
std::unique_ptr<DiskFile> MakeDiskFile(LocalFiles files, std::string path);

}  // namespace weir::inline storage
