#pragma once

#include <functional>

#include "hudi/version_merger.h"
#include "scan/slice/log_files.h"

namespace weir::scan {

struct LogMerge {
  std::optional<Chunk> earlier;  // Whole versions that come before the blocks.
  std::span<const LocatedBlock> blocks;
  BlockNarrower narrow;  // It may be null.
  // If given, sees each chunk of their versions, and returns the rows to go on with.
  std::function<Result<Chunk>(Chunk)> screen;
  // Is called once the logs have been read, and gives the base rows as versions, sorted by key.
  std::function<Result<std::unique_ptr<ChunkStream>>()> open_base;
  hudi::VersionMerger::Output output = hudi::VersionMerger::Output::kPayload;

  bool has_partial_updates() const {
    return std::ranges::any_of(blocks, &LocatedBlock::is_partial);
  }
};

// Applies log blocks to base rows; the result is sorted by key. Only the context and the projection
// must outlive the stream.
Result<std::unique_ptr<ChunkStream>> MergeLogs(const Context& context, hudi::MergeRule rule,
                                               const Projection& projection, const LogMerge& merge);

}  // namespace weir::scan
