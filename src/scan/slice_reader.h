#pragma once

#include "scan/file_slices.h"
#include "scan/projection.h"

namespace weir {

// The payload of a slice's live rows: its base file, streamed past its sorted log records. The
// context and projection must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadSlice(const Context& context, const Snapshot& snapshot,
                                               const FileSlice& slice,
                                               const Projection& projection);

}  // namespace weir
