#include <arrow/io/interfaces.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "hudi/log/data_block.h"
#include "hudi/log/delete_block.h"
#include "hudi/version_merger.h"
#include "memory/byte_buffer.h"
#include "scan/slice/log_merge.h"
#include "write/handles/group_changes.h"
#include "write/handles/handles.h"
#include "write/handles/log_blocks.h"
#include "write/handles/stamped_rows.h"
#include "write/plan/upkeep_costs.h"

namespace weir::write {
namespace {

// Hudi decodes a delete block whole, into objects, and holds any block in one Java array.
constexpr int64_t kMaxDeleteBlockBytes = 8 * kMiB;
constexpr int64_t kMaxDataBlockBytes = 1024 * kMiB;

class AppendHandle {
 public:
  // Without an `encoder`, the rows go into Parquet blocks.
  AppendHandle(TaskScope& scope, const GroupChanges& group,
               std::optional<hudi::LogRecordEncoder> encoder)
      : scope_(scope),
        slice_(group.slice),
        erases_(group.erases),
        tier_(group.tier ? std::optional(group.tier->tier) : std::nullopt),
        is_one_file_(tier_.has_value()),
        encoder_(std::move(encoder)),
        name_{slice_.group.file_id, scope.transaction.instant(), scope.WriteToken()},
        data_(scope.context.pool()),
        deletes_(scope.context.pool()),
        typeless_deletes_(scope.context.pool()) {
    if (scope.snapshot.config.names_logs_by_slice()) name_.instant = slice_.instant;
    for (const scan::DataFile& log : slice_.logs) {
      if (log.name.instant == name_.instant) name_.log_version = log.name.log_version;
    }
  }

  Status Write(const Chunk& versions) {
    const hudi::MergeRule rule = scope_.snapshot.merge_rule();
    std::vector<arrow::ArraySpan> columns;
    for (const ColumnPtr& column : versions) columns.emplace_back(*column);
    const auto ordering =
        std::span(columns).subspan(hudi::kFirstOrderingColumn, rule.ordering_columns());
    const auto payload = std::span(columns).subspan(rule.first_payload_column());
    const Strings keys(columns[hudi::kKeyColumn]);
    const hudi::RowOp* ops = hudi::OpsOf(versions);
    ByteBuffer record(scope_.context.pool());
    Picks for_parquet(scope_.context.pool());
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      record.Clear();
      BlockBuffer* block = &data_;
      if (hudi::IsDelete(ops[row])) {
        // hudi-rs cannot read a block whose ordering values are of several types.
        const bool typeless = hudi::LacksOrdering(versions, row, ordering.size());
        // It beats all before it and loses to all after, which no merged log could show.
        if (typeless) tier_.reset();
        block = typeless ? &typeless_deletes_ : &deletes_;
        hudi::EncodeDelete(keys[row], slice_.group.partition,
                           ordering.first(typeless ? 0 : ordering.size()), row, record);
      } else if (encoder_) {
        encoder_->Encode(payload, row, record);
      } else {
        for_parquet.Add(0, row);
        continue;
      }
      ARROW_RETURN_NOT_OK(MakeRoom(*block, std::ssize(record.view())));
      block->Add(record.view(), ops[row]);
    }
    return for_parquet.rows() > 0 ? WriteParquet(versions, for_parquet) : Status::OK();
  }

  // `counts`, if given, are of those rows that are changes, where others only came from older logs.
  Status Finish(const std::optional<hudi::ChangeCounts>& counts) {
    for (BlockBuffer* block : Blocks()) ARROW_RETURN_NOT_OK(Flush(*block));
    return CloseFile(counts);
  }

 private:
  Status WriteParquet(const Chunk& versions, const Picks& rows) {
    const Context& context = scope_.context;
    if (!parquet_) {
      Tuning tuning = scope_.tuning;
      // The other half is for the writer.
      tuning.target_file_bytes = std::min(scope_.log_block_cap, kMaxDataBlockBytes) / 2;
      parquet_.emplace(context, scope_.snapshot.schema, tuning,
                       hudi::BaseFileShape{.partition = slice_.group.partition,
                                           .name = slice_.group.file_id,
                                           .is_log_block = true,
                                           .max_rows = INT64_MAX,
                                           .ordering = scope_.snapshot.config.ordering},
                       [this] { return std::make_shared<BlockSink>(data_); });
    }
    const Chunk payload(versions.begin() + static_cast<int64_t>(
                                               scope_.snapshot.merge_rule().first_payload_column()),
                        versions.end());
    ARROW_ASSIGN_OR_RAISE(const Chunk live,
                          Gather(std::array{&payload}, rows, *context.executor, context.pool()));
    ARROW_RETURN_NOT_OK(parquet_->Write(live));
    for (const Pick& range : rows.ranges()) {
      for (const hudi::RowOp op : std::span(hudi::OpsOf(versions) + range.row, range.count))
        data_.Count(op);
    }
    ARROW_ASSIGN_OR_RAISE(const bool is_full, parquet_->IsFull());
    if (!is_full || is_one_file_) return Status::OK();
    scope_.output.filled_log_block = true;
    return Flush(data_);
  }

  std::array<BlockBuffer*, 3> Blocks() { return {&data_, &deletes_, &typeless_deletes_}; }

  // The cap is on all three buffers together. A record that is over it gets a block to itself.
  Status MakeRoom(BlockBuffer& block, int64_t bytes) {
    if (block.bytes() + bytes > (&block == &data_ ? kMaxDataBlockBytes : kMaxDeleteBlockBytes)) {
      ARROW_RETURN_NOT_OK(Flush(block));
    }
    while (true) {
      const int64_t buffered = data_.bytes() + deletes_.bytes() + typeless_deletes_.bytes();
      if (buffered == 0 || buffered + bytes <= scope_.log_block_cap || is_one_file_)
        return Status::OK();
      scope_.output.filled_log_block = true;
      ARROW_RETURN_NOT_OK(Flush(*std::ranges::max(Blocks(), {}, &BlockBuffer::bytes)));
    }
  }

  Status Flush(BlockBuffer& block) {
    if (&block == &data_ && parquet_) {
      ARROW_RETURN_NOT_OK(parquet_->Finish());
      parquet_.reset();
      return Flush(block, hudi::LogBlockType::kParquet, "", "");
    }
    if (&block == &data_) {
      return Flush(block, hudi::LogBlockType::kAvro, hudi::LogRecordEncoder::Front(block.records()),
                   "");
    }
    const hudi::DeleteFraming framing =
        hudi::FrameDeletes(block.records(), block.bytes(), scope_.context.pool());
    return Flush(block, hudi::LogBlockType::kDelete, framing.front, framing.back);
  }

  Status Flush(BlockBuffer& block, hudi::LogBlockType type, std::string_view front,
               std::string_view back) {
    if (block.records() == 0) return Status::OK();
    if (file_ == nullptr) ARROW_RETURN_NOT_OK(OpenFile());
    const hudi::LogHeader header = {
        {hudi::LogHeaderKey::kInstant, scope_.transaction.instant()},
        {hudi::LogHeaderKey::kSchema, scope_.snapshot.schema.stored_avro}};
    ARROW_RETURN_NOT_OK(hudi::WriteLogBlock(*file_, type, header, block.Between(front, back)));
    file_counts_ += block.counts();
    if (&block == &data_) file_rows_ += block.records();
    block.Clear();
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->Tell());
    return size >= scope_.tuning.log_file_bytes && !is_one_file_ ? CloseFile() : Status::OK();
  }

  Status OpenFile() {
    // In version 6, only its number can tell a log from that of another run.
    for (bool is_free = false; !is_free;) {
      ++name_.log_version;
      if (scope_.snapshot.config.names_logs_by_slice()) {
        name_.write_token = hudi::TokenOfWriter(name_.log_version, scope_.transaction.instant());
      }
      erases_ ? name_.MarkAsErasing() : name_.MarkAsOwn(tier_);
      ARROW_ASSIGN_OR_RAISE(is_free, scope_.transaction.Announce(slice_.group.partition, name_,
                                                                 /*is_new_group=*/false));
    }
    return scope_.context.storage->Create(slice_.PathOf({name_})).Value(&file_);
  }

  Status CloseFile(const std::optional<hudi::ChangeCounts>& counts = std::nullopt) {
    if (file_ == nullptr) return Status::OK();
    const int version = scope_.snapshot.config.version;
    ARROW_ASSIGN_OR_RAISE(const int64_t bytes, file_->Tell());
    slice_.logs.push_back({name_, bytes});
    hudi::WriteStat stat{.group = slice_.group,
                         .path = slice_.PathOf({name_}),
                         .previous_commit = slice_.instant,
                         .bytes = bytes,
                         .rows = std::exchange(file_rows_, 0),
                         .log_version = name_.log_version,
                         .base_file = slice_.base ? slice_.base->name.ToString() : "",
                         .urgency = CompactionUrgency(slice_, version),
                         .slice_bytes = slice_.bytes()};
    for (const scan::DataFile& log : slice_.LogsToRead(version))
      stat.log_files.push_back(log.name.ToString());
    ARROW_RETURN_NOT_OK(scope_.transaction.CloseSoon(std::exchange(file_, nullptr)));
    scope_.Record(std::move(stat), counts.value_or(std::exchange(file_counts_, {})));
    return Status::OK();
  }

  TaskScope& scope_;
  scan::FileSlice slice_;  // With the logs that have been closed.
  bool erases_;
  std::optional<int> tier_;
  bool is_one_file_;  // It is small, and is written only at the end.
  std::optional<hudi::LogRecordEncoder> encoder_;
  hudi::DataFileName name_;  // Of the latest file.
  BlockBuffer data_;
  BlockBuffer deletes_;
  BlockBuffer typeless_deletes_;
  std::optional<hudi::BaseFileWriter> parquet_;  // It writes to `data_`.
  std::shared_ptr<arrow::io::OutputStream> file_;
  int64_t file_rows_ = 0;
  hudi::ChangeCounts file_counts_;
};

// The winners among the records of the logs that the group's new one takes in.
Result<std::unique_ptr<ChunkStream>> ReadLogsTakenIn(const TaskScope& scope,
                                                     const GroupChanges& group,
                                                     const scan::Projection& projection,
                                                     int64_t& records) {
  if (!group.tier || group.tier->taken_in.empty()) return std::make_unique<EmptyStream>();
  const scan::FileSlice part{.group = group.slice.group, .logs = group.tier->taken_in};
  ARROW_ASSIGN_OR_RAISE(const auto blocks, scan::LiveBlocks(scope.context, scope.snapshot, part));
  return scan::MergeLogs(
      scope.context, scope.snapshot.merge_rule(), projection,
      {.blocks = blocks,
       .screen = [&](Chunk versions) -> Result<Chunk> {
         records += RowCount(versions);
         return versions;
       },
       .open_base = [] { return std::unique_ptr<ChunkStream>(new EmptyStream()); },
       .output = hudi::VersionMerger::Output::kVersions});
}

}  // namespace

Status AppendToLog(TaskScope& scope, const GroupChanges& group) {
  const Context& context = scope.context;
  const hudi::FileGroupId& id = group.slice.group;
  ARROW_ASSIGN_OR_RAISE(
      const scan::Projection projection,
      scan::Projection::Make(scope.snapshot, StampedRows::PayloadNames(scope.snapshot.schema)));
  int64_t older_records = 0;
  ARROW_ASSIGN_OR_RAISE(const auto older, ReadLogsTakenIn(scope, group, projection, older_records));
  std::optional<hudi::LogRecordEncoder> encoder;
  if (!WantsParquetBlocks(group, scope.tuning, context.sizes(), scope.log_block_cap,
                          older_records)) {
    ARROW_ASSIGN_OR_RAISE(encoder, hudi::LogRecordEncoder::Make(scope.snapshot.schema, id.partition,
                                                                id.file_id, context.pool()));
  }
  AppendHandle handle(scope, group, std::move(encoder));
  const auto write = [&](const Chunk& chunk) { return handle.Write(chunk); };
  ARROW_ASSIGN_OR_RAISE(auto changes, ReadGroupChanges(scope, group));
  if (older_records == 0) {
    ARROW_RETURN_NOT_OK(ForEachChunk(*changes, write));
    return handle.Finish(std::nullopt);
  }
  hudi::ChangeCounts counts;
  changes = MapChunks(std::move(changes), [&counts](Chunk chunk) -> Result<Chunk> {
    for (const hudi::RowOp op : std::span(hudi::OpsOf(chunk), RowCount(chunk)))
      CountChange(op, counts);
    return chunk;
  });
  hudi::VersionMerger merged(*older, *changes, scope.snapshot.merge_rule(),
                             hudi::VersionMerger::Output::kVersions, *context.executor,
                             context.pool());
  ARROW_RETURN_NOT_OK(ForEachChunk(merged, write));
  return handle.Finish(counts);
}

}  // namespace weir::write
