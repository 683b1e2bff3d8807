#pragma once

#include "hudi/version_merger.h"
#include "scan/selection.h"
#include "scan/slice/base_file.h"

namespace weir::scan {

// The slice's base file, if it has one, without the row groups that hold none of the query's keys.
Result<std::optional<BaseFile>> OpenBase(const Context& context, const FileSlice& slice,
                                         const Selection& query);

// The query's output for a slice: its base file, streamed past its sorted log records. `projection`
// is of the query's columns. The context and the query must outlive the stream.
Result<std::unique_ptr<ChunkStream>> ReadSlice(const Context& context, const Snapshot& snapshot,
                                               const FileSlice& slice, const Selection& query,
                                               const Projection& projection);

// All of a slice, sorted by key. The context and the projection must outlive the stream.
Result<std::unique_ptr<ChunkStream>> MergeSlice(const Context& context, const Snapshot& snapshot,
                                                const FileSlice& slice,
                                                const Projection& projection,
                                                hudi::VersionMerger::Output output);

// The working memory that reading one slice takes.
int64_t SliceReaderBytes(const Context& context, const Snapshot& snapshot);

}  // namespace weir::scan
