#pragma once

#include "scan/file_slices.h"
#include "scan/projection.h"

namespace weir {

// The committed records and deletes of a slice's logs as versions, in the order that they apply.
// The arguments must outlive the stream.
std::unique_ptr<ChunkStream> ReadLogs(const Context& context, const Snapshot& snapshot,
                                      const FileSlice& slice, const Projection& projection,
                                      int64_t chunk_bytes);

// Reads only the blocks' headers.
Result<bool> HasDeleteBlock(const Context& context, const Snapshot& snapshot,
                            const FileSlice& slice);

}  // namespace weir
