#pragma once

#include <functional>
#include <string>
#include <vector>

#include "storage/storage.h"

namespace weir::hudi {

// The entries of a timeline's folder, in no order, which may be many thousands. On a disk, those
// for which `needs_time` is false have only their names. On an object store, the pages of a long
// listing are asked for side by side.
Result<std::vector<FileEntry>> ListTimelineFolder(
    Storage& storage, const std::string& folder,
    const std::function<bool(const FileEntry&)>& needs_time);

}  // namespace weir::hudi
