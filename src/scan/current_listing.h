#pragma once

#include "scan/snapshot.h"

namespace weir::scan {

// The table's storage, whose listing of one folder leaves out data files that are superseded in the
// snapshot, as far as that saves work. A partition may hold a hundred of those for each current
// file. The slices that are made from such a listing are the same as from a whole one. The context
// and the snapshot must outlive the result, and `storage` is the context's, or one that wraps it.
std::shared_ptr<Storage> WithoutSuperseded(const Context& context, const Snapshot& snapshot,
                                           std::shared_ptr<Storage> storage);

}  // namespace weir::scan
