#pragma once

#include <functional>
#include <string>
#include <vector>

#include "storage/storage.h"

namespace weir::hudi {

// The files of a timeline's folder, which may be many thousands, in no order and perhaps with its
// subfolders. On a disk, those for which `needs_time` is false have only their names. On an object
// store, the pages of a long listing are asked for side by side.
Result<std::vector<FileEntry>> ListTimelineFolder(
    Storage& storage, const std::string& folder,
    const std::function<bool(const FileEntry&)>& needs_time);

}  // namespace weir::hudi
