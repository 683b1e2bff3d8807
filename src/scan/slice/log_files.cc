#include "scan/slice/log_files.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>

#include <ranges>

#include "hudi/log/data_block.h"
#include "hudi/log/delete_block.h"
#include "hudi/timeline/commit_metadata.h"

namespace weir::scan {
namespace {

// A torn block is normal after a crash, but not within the bytes that a commit vouches for.
Status CheckDamageIsUncommitted(const Context& context, const Snapshot& snapshot,
                                const std::string& path, int64_t damage) {
  for (const hudi::Instant& instant : snapshot.timeline.instants()) {
    if (!instant.is_completed_write()) continue;
    const Result<hudi::CommitMetadata> commit =
        hudi::ReadCommit(context, instant, snapshot.config.version);
    if (Is(ErrorKind::kNotFound, commit.status())) continue;  // Archived since the snapshot.
    ARROW_RETURN_NOT_OK(commit);
    for (const hudi::WriteStat& stat : commit->stats) {
      if (stat.path != path || stat.bytes <= damage) continue;
      return Corrupt(context.storage->Describe(path), " is damaged at byte ", damage, " of the ",
                     stat.bytes, " that commit ", instant.time, " wrote; restore it from a backup");
    }
  }
  return Status::OK();
}

Result<std::vector<LocatedBlock>> IndexLog(const Context& context, const Snapshot& snapshot,
                                           const std::string& path, const OpenHints& hints,
                                           bool keep_open, std::optional<int64_t>& own_damage) {
  ARROW_ASSIGN_OR_RAISE(const auto file, OpenDataFile(context, path, hints));
  constexpr int64_t kHeaderBytes = 8 * kKiB;
  if (hints.may_be_kept) ARROW_RETURN_NOT_OK(file->WillNeed({{0, kHeaderBytes}}));
  ARROW_ASSIGN_OR_RAISE(hudi::LogFileIndex index,
                        At(context.storage->Describe(path), hudi::IndexLogFile(*file)));
  if (index.first_damage || index.blocks.empty()) {
    ARROW_RETURN_NOT_OK(
        CheckDamageIsUncommitted(context, snapshot, path, index.first_damage.value_or(0)));
  }
  if (index.has_own_damage) own_damage = index.first_damage;
  std::vector<LocatedBlock> blocks;
  blocks.reserve(index.blocks.size());
  for (hudi::LogBlock& block : index.blocks) {
    blocks.push_back({path, std::move(block), hints, keep_open ? file : nullptr});
  }
  return blocks;
}

// The blocks of each of some of the slice's logs.
Result<std::vector<std::vector<LocatedBlock>>> IndexLogs(const Context& context,
                                                         const Snapshot& snapshot,
                                                         const FileSlice& slice,
                                                         std::span<const DataFile> logs) {
  constexpr int64_t kMostOpenFileBytes = 256 * kKiB;
  std::vector<std::vector<LocatedBlock>> blocks(logs.size());
  std::vector<std::optional<int64_t>> own_damage(logs.size());
  const bool is_remote = context.storage->is_object_store();
  size_t kept_open = 0;
  for (int64_t room = is_remote ? context.sizes().fetch : 0; kept_open < blocks.size();
       ++kept_open) {
    room -= std::min(logs[kept_open].size + 1, kMostOpenFileBytes);
    if (room < 0) break;
  }
  ARROW_RETURN_NOT_OK(context.fetcher->ParallelFor(
      blocks.size(), is_remote ? context.fetcher->threads() : 1, [&](size_t i) {
        return IndexLog(context, snapshot, slice.PathOf(logs[i]), HintsFor(context, logs[i]),
                        i < kept_open, own_damage[i])
            .Value(&blocks[i]);
      }));
  // A slice has a log of ours only if that was committed, or if Hudi has undone it with a block.
  for (size_t i = 0; i < blocks.size(); ++i) {
    const std::optional<int64_t>& damage = own_damage[i];
    const auto undoes_it = [&](const LocatedBlock& located) {
      return located.block.type == hudi::LogBlockType::kCommand &&
             hudi::BlockFilter::UndoneBy(located.block) ==
                 logs[i].name.Writer(snapshot.config.version);
    };
    if (!damage || std::ranges::any_of(blocks | std::views::join, undoes_it)) continue;
    return Corrupt(context.storage->Describe(slice.PathOf(logs[i])), " is damaged at byte ",
                   *damage, "; restore it from a backup");
  }
  return blocks;
}

Result<std::vector<LocatedBlock>> BlocksThatCount(const Context& context, const Snapshot& snapshot,
                                                  const FileSlice& slice,
                                                  std::span<const DataFile> files) {
  ARROW_ASSIGN_OR_RAISE(auto logs, IndexLogs(context, snapshot, slice, files));
  std::vector<LocatedBlock> live;
  hudi::BlockFilter sieve;
  for (LocatedBlock& located : logs | std::views::join) {
    const hudi::LogBlock& block = located.block;
    if (const std::string undone = hudi::BlockFilter::UndoneBy(block); !undone.empty()) {
      std::erase_if(live, [&](const LocatedBlock& earlier) {
        return earlier.block.Header(hudi::LogHeaderKey::kInstant) == undone;
      });
    }
    const bool is_committed =
        snapshot.timeline.IsCommitted(block.Header(hudi::LogHeaderKey::kInstant));
    ARROW_ASSIGN_OR_RAISE(const bool counts, At(context.storage->Describe(located.path),
                                                sieve.Admits(block, is_committed)));
    if (!counts) continue;
    if (block.type != hudi::LogBlockType::kAvro && block.type != hudi::LogBlockType::kParquet &&
        block.type != hudi::LogBlockType::kDelete) {
      return Unsupported(context.storage->Describe(located.path), ": log blocks of type ",
                         static_cast<int>(block.type), " are not supported");
    }
    live.push_back(std::move(located));
  }
  return live;
}

class LogStream : public ChunkStream {
 public:
  LogStream(const Context& context, std::span<const LocatedBlock> blocks,
            const Projection& projection, int64_t chunk_bytes, BlockNarrower narrow)
      : context_(context),
        blocks_(blocks),
        projection_(projection),
        chunk_bytes_(chunk_bytes),
        narrow_(std::move(narrow)) {}

  Result<std::optional<Chunk>> Next() override {
    while (current_ < blocks_.size()) {
      const LocatedBlock& located = blocks_[current_];
      if (located.block.type == hudi::LogBlockType::kParquet) {
        ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, ReadParquet(located));
        if (chunk) return chunk;
        parquet_ = nullptr;
        ++current_;
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(
          std::optional<Chunk> chunk,
          InTableFile(context_.storage->Describe(located.path), ReadFrom(located)));
      if (chunk) return chunk;
      ARROW_RETURN_NOT_OK(At(context_.storage->Describe(located.path), content_->Finish()));
      content_ = nullptr;
      records_ = nullptr;
      deletes_ = nullptr;
      ++current_;
    }
    return std::nullopt;
  }

 private:
  Result<std::optional<Chunk>> ReadParquet(const LocatedBlock& located) {
    if (parquet_ == nullptr) {
      ARROW_ASSIGN_OR_RAISE(BaseFile file, located.OpenAsFile(context_));
      if (narrow_) ARROW_RETURN_NOT_OK(narrow_(file));
      ARROW_ASSIGN_OR_RAISE(parquet_, file.ReadAllVersions(projection_, chunk_bytes_));
    }
    return parquet_->Next();
  }

  Result<std::optional<Chunk>> ReadFrom(const LocatedBlock& located) {
    if (records_ == nullptr && deletes_ == nullptr) ARROW_RETURN_NOT_OK(Open(located));
    if (deletes_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> versions, deletes_->Next());
      if (!versions) return versions;
      if (const auto name = hudi::DataFileName::Parse(NameOf(located.path));
          name && name->is_erasing_log()) {
        ARROW_ASSIGN_OR_RAISE(
            (*versions)[hudi::kOpColumn],
            hudi::MakeOps(hudi::RowOp::kErase, RowCount(*versions), context_.pool()));
      }
      ARROW_RETURN_NOT_OK(
          AppendNullColumns(projection_.payload()->fields(), *versions, context_.pool()));
      return versions;
    }
    ARROW_ASSIGN_OR_RAISE(const auto batch, records_->Next());
    if (batch == nullptr) return std::nullopt;
    return projection_.ToVersions(*batch, /*from_log=*/true, context_.pool());
  }

  Status Open(const LocatedBlock& located) {
    ARROW_ASSIGN_OR_RAISE(auto file, located.Open(context_));
    content_ = std::make_shared<hudi::CheckedContent>(std::move(file), located.block);
    if (located.block.type != hudi::LogBlockType::kDelete) {
      return hudi::ReadDataBlock(context_, content_, located.block, projection_.columns_to_read(),
                                 chunk_bytes_)
          .Value(&records_);
    }
    const int64_t rows = (chunk_bytes_ / (2 * kRowOverheadBytes)) + 1;
    return hudi::ReadDeleteBlock(content_, located.block, projection_.ordering_types(), rows,
                                 context_.pool())
        .Value(&deletes_);
  }

  const Context& context_;
  std::span<const LocatedBlock> blocks_;
  const Projection& projection_;
  int64_t chunk_bytes_;
  BlockNarrower narrow_;
  size_t current_ = 0;
  // The current block's content, and the one reader that its type needs.
  std::shared_ptr<hudi::CheckedContent> content_;
  std::shared_ptr<arrow::RecordBatchReader> records_;
  std::unique_ptr<ChunkStream> deletes_;
  std::unique_ptr<ChunkStream> parquet_;
};

}  // namespace

Result<std::shared_ptr<arrow::io::RandomAccessFile>> LocatedBlock::Open(
    const Context& context) const {
  return file != nullptr ? file : OpenDataFile(context, path, hints);
}

Result<BaseFile> LocatedBlock::OpenAsFile(const Context& context) const {
  ARROW_ASSIGN_OR_RAISE(const auto log, Open(context));
  ARROW_ASSIGN_OR_RAISE(
      BaseFile content,
      BaseFile::OfBlock(context, path, FileRange(log, block.content_offset, block.content_size)));
  // Each part of one of ours has a checksum, unless damage has hit those.
  if (!content.parquet().has_checksums())
    ARROW_RETURN_NOT_OK(At(content.description(), hudi::CheckedContent(log, block).Finish()));
  return content;
}

Status CheckSparedLogs(const Context& context, const Snapshot& snapshot, const FileSlice& slice) {
  ARROW_ASSIGN_OR_RAISE(const auto logs, IndexLogs(context, snapshot, slice, slice.logs));
  for (const LocatedBlock& located : logs | std::views::join) {
    if (!located.block.checksums) continue;
    ARROW_ASSIGN_OR_RAISE(const auto log, located.Open(context));
    ARROW_RETURN_NOT_OK(At(context.storage->Describe(located.path),
                           hudi::ReadSchemaText(*log, located.block).status() &
                               hudi::CheckedContent(log, located.block).Finish()));
  }
  return Status::OK();
}

Result<std::vector<LocatedBlock>> LiveBlocks(const Context& context, const Snapshot& snapshot,
                                             const FileSlice& slice) {
  const std::vector<DataFile> logs = slice.LogsToRead(snapshot.config.version);
  ARROW_ASSIGN_OR_RAISE(auto blocks, BlocksThatCount(context, snapshot, slice, logs));
  // Its name alone does not show that a log holds those before it: its listed size may be stale.
  const auto is_hollow = [&](const DataFile& log) {
    return log.name.log_tier() > 0 &&
           std::ranges::find(blocks, slice.PathOf(log), &LocatedBlock::path) == blocks.end();
  };
  if (std::ranges::any_of(logs, is_hollow)) return AllBlocks(context, snapshot, slice);
  return blocks;
}

Result<std::vector<LocatedBlock>> AllBlocks(const Context& context, const Snapshot& snapshot,
                                            const FileSlice& slice) {
  return BlocksThatCount(context, snapshot, slice, slice.logs);
}

std::unique_ptr<ChunkStream> ReadBlocks(const Context& context,
                                        std::span<const LocatedBlock> blocks,
                                        const Projection& projection, int64_t chunk_bytes,
                                        BlockNarrower narrow) {
  return std::make_unique<LogStream>(context, blocks, projection, chunk_bytes, std::move(narrow));
}

std::unique_ptr<ChunkStream> ReadLogs(const Context& context, const Snapshot& snapshot,
                                      const FileSlice& slice, const Projection& projection,
                                      int64_t chunk_bytes) {
  return MakeStream(
      [&context, &snapshot, &slice, &projection, chunk_bytes, blocks = std::vector<LocatedBlock>(),
       stream = std::unique_ptr<ChunkStream>()]() mutable -> Result<std::optional<Chunk>> {
        if (stream == nullptr) {
          ARROW_ASSIGN_OR_RAISE(blocks, LiveBlocks(context, snapshot, slice));
          stream = ReadBlocks(context, blocks, projection, chunk_bytes);
        }
        return stream->Next();
      });
}

Result<bool> HasDeleteBlock(const Context& context, const Snapshot& snapshot,
                            const FileSlice& slice) {
  ARROW_ASSIGN_OR_RAISE(const auto blocks, LiveBlocks(context, snapshot, slice));
  return std::ranges::any_of(blocks, [](const LocatedBlock& located) {
    return located.block.type == hudi::LogBlockType::kDelete;
  });
}

}  // namespace weir::scan
