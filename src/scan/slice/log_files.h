#pragma once

#include "hudi/log/log_block.h"
#include "scan/file_slices.h"
#include "scan/slice/base_file.h"
#include "scan/slice/projection.h"

namespace weir::scan {

struct LocatedBlock {
  std::string path;
  hudi::LogBlock block;
  OpenHints hints;
  // Only where opening it again would take a request, and there was room to keep it.
  std::shared_ptr<arrow::io::RandomAccessFile> file;

  bool is_partial() const { return block.Header(hudi::LogHeaderKey::kIsPartial) == "true"; }
  Result<std::shared_ptr<arrow::io::RandomAccessFile>> Open(const Context& context) const;
  // Only for a Parquet block.
  Result<BaseFile> OpenAsFile(const Context& context) const;
};

// Narrows a Parquet block to the rows that a reader may want.
using BlockNarrower = std::function<Status(BaseFile&)>;

// The committed data and delete blocks of a slice's logs, in the order that they apply.
Result<std::vector<LocatedBlock>> LiveBlocks(const Context& context, const Snapshot& snapshot,
                                             const FileSlice& slice);

// As LiveBlocks, but also of the logs that later ones have taken in, which changes no result.
Result<std::vector<LocatedBlock>> AllBlocks(const Context& context, const Snapshot& snapshot,
                                            const FileSlice& slice);

// Their records and deletes as versions. The columns that a partial update lacks are null. Damage
// may show only at a block's end, so act on none before the stream has ended. The arguments must
// outlive the stream.
std::unique_ptr<ChunkStream> ReadBlocks(const Context& context,
                                        std::span<const LocatedBlock> blocks,
                                        const Projection& projection, int64_t chunk_bytes,
                                        BlockNarrower narrow = nullptr);

// The committed records and deletes of a slice's logs as versions, in the order that they apply.
// The arguments must outlive the stream.
std::unique_ptr<ChunkStream> ReadLogs(const Context& context, const Snapshot& snapshot,
                                      const FileSlice& slice, const Projection& projection,
                                      int64_t chunk_bytes);

// Verifies what reads of the slice pass over: the logs that others have taken in, and the indexes
// of Parquet blocks.
Status CheckSparedLogs(const Context& context, const Snapshot& snapshot, const FileSlice& slice);

// Reads only the blocks' headers.
Result<bool> HasDeleteBlock(const Context& context, const Snapshot& snapshot,
                            const FileSlice& slice);

}  // namespace weir::scan
