#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>

#include "base/errors.h"

// What the parts of local storage share.
namespace weir {

Status SystemError(std::string_view action, const std::filesystem::path& path, int code = errno);

// A new or deleted name survives a power cut only once its folder has been synced.
Status SyncFolder(const std::filesystem::path& folder);

Status MakeFoldersFor(const std::filesystem::path& path);

// Hadoop keeps a checksum file beside each of its own, and fails to read a file that has changed
// under it.
Status UnlinkChecksumOf(const std::filesystem::path& path);
// With its checksum file. A missing file is no failure.
Status UnlinkFile(const std::filesystem::path& path);

}  // namespace weir
