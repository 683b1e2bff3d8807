#pragma once

#include "scan/file_slices.h"
#include "services/check_shares.h"

namespace weir {

// Fails with kCorrupt unless Hudi's metadata table gives the snapshot the files that storage does.
Status CheckMetadataAgrees(const Context& context, const Snapshot& snapshot, PartitionShare share,
                           const std::vector<FileSlice>& stored);

}  // namespace weir
