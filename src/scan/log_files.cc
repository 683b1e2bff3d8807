#include "scan/log_files.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include "format/commit_metadata.h"
#include "format/data_block.h"
#include "format/delete_block.h"

namespace weir {
namespace {

struct LocatedBlock {
  std::string path;
  LogBlock block;
};

// A torn block is normal after a crash, but not within the bytes that a commit vouches for.
Status CheckDamageIsUncommitted(const Context& context, const Snapshot& snapshot,
                                const std::string& path, int64_t damage) {
  for (const Instant& instant : snapshot.timeline.instants()) {
    if (!instant.completed() || !instant.writes_data()) continue;
    ARROW_ASSIGN_OR_RAISE(const CommitMetadata commit,
                          ReadCommit(context, instant, snapshot.config.version));
    for (const WriteStat& stat : commit.stats) {
      if (stat.path != path || stat.bytes <= damage) continue;
      return Corrupt(context.storage->Describe(path), " is damaged at byte ", damage, " of the ",
                     stat.bytes, " that commit ", instant.time, " wrote; restore it from a backup");
    }
  }
  return Status::OK();
}

Status CheckSupported(const LogBlock& block) {
  if (block.type != LogBlockType::kAvro && block.type != LogBlockType::kParquet &&
      block.type != LogBlockType::kDelete) {
    return Unsupported("log blocks of type ", static_cast<int>(block.type), " are not supported");
  }
  if (block.Header(LogHeaderKey::kIsPartial) == "true") {
    return Unsupported("partial-update log blocks are not supported; compact the table first");
  }
  if (!block.Header(LogHeaderKey::kCompactedBlocks).empty()) {
    return Unsupported("log compaction is not supported; compact the table first");
  }
  return Status::OK();
}

Result<std::vector<LocatedBlock>> LiveBlocks(const Context& context, const Snapshot& snapshot,
                                             const FileSlice& slice) {
  std::vector<LocatedBlock> live;
  for (const DataFile& log : slice.logs) {
    const std::string path = slice.PathOf(log);
    const std::string description = context.storage->Describe(path);
    ARROW_ASSIGN_OR_RAISE(const auto file, OpenDataFile(context, path));
    ARROW_ASSIGN_OR_RAISE(LogFileIndex index, At(description, IndexLogFile(*file)));
    if (index.first_damage || index.blocks.empty()) {
      ARROW_RETURN_NOT_OK(
          CheckDamageIsUncommitted(context, snapshot, path, index.first_damage.value_or(0)));
    }
    for (LogBlock& block : index.blocks) {
      if (block.type == LogBlockType::kCommand) {
        std::erase_if(live, [&](const LocatedBlock& earlier) {
          return earlier.block.Header(LogHeaderKey::kInstant) ==
                 block.Header(LogHeaderKey::kTargetInstant);
        });
      } else if (block.type != LogBlockType::kCdc &&
                 snapshot.timeline.IsCommitted(block.Header(LogHeaderKey::kInstant))) {
        ARROW_RETURN_NOT_OK(At(description, CheckSupported(block)));
        live.push_back({path, std::move(block)});
      }
    }
  }
  return live;
}

class LogStream : public ChunkStream {
 public:
  LogStream(const Context& context, const Snapshot& snapshot, const FileSlice& slice,
            const Projection& projection, int64_t chunk_bytes)
      : context_(context),
        snapshot_(snapshot),
        slice_(slice),
        projection_(projection),
        chunk_bytes_(chunk_bytes) {}

  Result<std::optional<Chunk>> Next() override {
    if (!std::exchange(started_, true)) {
      ARROW_ASSIGN_OR_RAISE(blocks_, LiveBlocks(context_, snapshot_, slice_));
    }
    while (current_ < blocks_.size()) {
      const LocatedBlock& located = blocks_[current_];
      ARROW_ASSIGN_OR_RAISE(
          std::optional<Chunk> chunk,
          InTableFile(context_.storage->Describe(located.path), ReadFrom(located)));
      if (chunk) return chunk;
      records_ = nullptr;
      deletes_ = nullptr;
      ++current_;
    }
    return std::nullopt;
  }

 private:
  Result<std::optional<Chunk>> ReadFrom(const LocatedBlock& located) {
    if (records_ == nullptr && deletes_ == nullptr) ARROW_RETURN_NOT_OK(Open(located));
    if (deletes_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> versions, deletes_->Next());
      if (!versions) return versions;
      ARROW_RETURN_NOT_OK(
          AppendNullColumns(projection_.payload()->fields(), *versions, context_.pool()));
      return versions;
    }
    ARROW_ASSIGN_OR_RAISE(const auto batch, records_->Next());
    if (batch == nullptr) return std::nullopt;
    return projection_.ToVersions(*batch, /*from_log=*/true, context_.pool());
  }

  Status Open(const LocatedBlock& located) {
    ARROW_ASSIGN_OR_RAISE(const auto file, OpenDataFile(context_, located.path));
    if (located.block.type != LogBlockType::kDelete) {
      return ReadDataBlock(context_, file, located.block, projection_.columns_to_read(),
                           chunk_bytes_)
          .Value(&records_);
    }
    const int64_t rows = (chunk_bytes_ / (2 * kRowOverheadBytes)) + 1;
    return ReadDeleteBlock(file, located.block, projection_.ordering_types(), rows, context_.pool())
        .Value(&deletes_);
  }

  const Context& context_;
  const Snapshot& snapshot_;
  const FileSlice& slice_;
  const Projection& projection_;
  int64_t chunk_bytes_;
  bool started_ = false;
  std::vector<LocatedBlock> blocks_;
  size_t current_ = 0;
  // Of the current block, by its type.
  std::shared_ptr<arrow::RecordBatchReader> records_;
  std::unique_ptr<ChunkStream> deletes_;
};

}  // namespace

std::unique_ptr<ChunkStream> ReadLogs(const Context& context, const Snapshot& snapshot,
                                      const FileSlice& slice, const Projection& projection,
                                      int64_t chunk_bytes) {
  return std::make_unique<LogStream>(context, snapshot, slice, projection, chunk_bytes);
}

Result<bool> HasDeleteBlock(const Context& context, const Snapshot& snapshot,
                            const FileSlice& slice) {
  ARROW_ASSIGN_OR_RAISE(const auto blocks, LiveBlocks(context, snapshot, slice));
  return std::ranges::any_of(blocks, [](const LocatedBlock& located) {
    return located.block.type == LogBlockType::kDelete;
  });
}

}  // namespace weir
