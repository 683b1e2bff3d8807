#include <arrow/io/interfaces.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "hudi/log/data_block.h"
#include "hudi/log/delete_block.h"
#include "hudi/version_merger.h"
#include "memory/byte_buffer.h"
#include "write/handles/group_changes.h"
#include "write/handles/handles.h"

namespace weir::write {
namespace {

// The encoded records of one log block, in pieces so that growing never copies them.
class BlockBuffer {
 public:
  explicit BlockBuffer(arrow::MemoryPool* pool) : pool_(pool) {}

  void Add(std::string_view record, hudi::RowOp op) {
    constexpr size_t kPieceBytes = 255 << 10;
    bytes_ += std::ssize(record);
    ++records_;
    if (op == hudi::RowOp::kInsert) ++counts_.inserts;
    if (op == hudi::RowOp::kUpdate || op == hudi::RowOp::kUpsert) ++counts_.updates;
    if (op == hudi::RowOp::kDelete) ++counts_.deletes;
    while (!record.empty()) {
      if (pieces_.empty() || pieces_.back().size() == kPieceBytes) {
        const bool is_first = pieces_.empty();  // Most blocks are small.
        pieces_.emplace_back(pool_).Reserve(is_first ? 0 : kPieceBytes);
      }
      const std::string_view part = record.substr(0, kPieceBytes - pieces_.back().size());
      pieces_.back().Append(part);
      record.remove_prefix(part.size());
    }
  }
  void Clear() { *this = BlockBuffer(pool_); }

  int64_t records() const { return records_; }
  int64_t bytes() const { return bytes_; }
  const hudi::ChangeCounts& counts() const { return counts_; }

  // `front`, the records and `back`.
  std::vector<std::string_view> Between(std::string_view front, std::string_view back) const {
    std::vector<std::string_view> content = {front};
    for (const ByteBuffer& piece : pieces_) content.push_back(piece.view());
    content.push_back(back);
    return content;
  }

 private:
  arrow::MemoryPool* pool_;
  std::vector<ByteBuffer> pieces_;
  int64_t bytes_ = 0;
  int64_t records_ = 0;
  hudi::ChangeCounts counts_;
};

// Hudi decodes a delete block whole, into objects, and holds any block in one Java array.
constexpr int64_t kMaxDeleteBlockBytes = 8 * kMiB;
constexpr int64_t kMaxDataBlockBytes = 1024 * kMiB;

class AppendHandle {
 public:
  AppendHandle(TaskScope& scope, const GroupChanges& group, hudi::LogRecordEncoder encoder)
      : scope_(scope),
        slice_(group.slice),
        erases_(group.erases),
        encoder_(std::move(encoder)),
        name_{slice_.group.file_id, scope.transaction.instant(), scope.WriteToken()},
        data_(scope.context.pool()),
        deletes_(scope.context.pool()),
        typeless_deletes_(scope.context.pool()) {
    if (scope.snapshot.config.names_logs_by_slice()) name_.instant = slice_.instant;
    for (const scan::DataFile& log : slice_.logs) {
      log_names_.push_back(log.name.ToString());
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
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      record.Clear();
      BlockBuffer* block = &data_;
      if (hudi::IsDelete(ops[row])) {
        // hudi-rs cannot read a block whose ordering values are of several types.
        const bool typeless = hudi::LacksOrdering(versions, row, ordering.size());
        block = typeless ? &typeless_deletes_ : &deletes_;
        hudi::EncodeDelete(keys[row], slice_.group.partition,
                           ordering.first(typeless ? 0 : ordering.size()), row, record);
      } else {
        encoder_.Encode(payload, row, record);
      }
      ARROW_RETURN_NOT_OK(MakeRoom(*block, std::ssize(record.view())));
      block->Add(record.view(), ops[row]);
    }
    return Status::OK();
  }

  Status Finish() {
    for (BlockBuffer* block : Blocks()) ARROW_RETURN_NOT_OK(Flush(*block));
    return CloseFile();
  }

 private:
  std::array<BlockBuffer*, 3> Blocks() { return {&data_, &deletes_, &typeless_deletes_}; }

  // The cap is on all three buffers together. A record that is over it gets a block to itself.
  Status MakeRoom(BlockBuffer& block, int64_t bytes) {
    if (block.bytes() + bytes > (&block == &data_ ? kMaxDataBlockBytes : kMaxDeleteBlockBytes)) {
      ARROW_RETURN_NOT_OK(Flush(block));
    }
    while (true) {
      const int64_t buffered = data_.bytes() + deletes_.bytes() + typeless_deletes_.bytes();
      if (buffered == 0 || buffered + bytes <= scope_.log_block_cap) return Status::OK();
      scope_.output.filled_log_block = true;
      ARROW_RETURN_NOT_OK(Flush(*std::ranges::max(Blocks(), {}, &BlockBuffer::bytes)));
    }
  }

  Status Flush(BlockBuffer& block) {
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
    block.Clear();
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->Tell());
    return size >= scope_.tuning.log_file_bytes ? CloseFile() : Status::OK();
  }

  Status OpenFile() {
    // In version 6, only its number can tell a log from that of another run.
    for (bool is_free = false; !is_free;) {
      ++name_.log_version;
      if (scope_.snapshot.config.names_logs_by_slice()) {
        name_.write_token = hudi::TokenOfWriter(name_.log_version, scope_.transaction.instant());
      }
      if (erases_) name_.MarkAsErasing();
      ARROW_ASSIGN_OR_RAISE(is_free, scope_.transaction.Announce(slice_.group.partition, name_,
                                                                 /*is_new_group=*/false));
    }
    log_names_.push_back(name_.ToString());
    return scope_.context.storage->Create(slice_.PathOf({name_})).Value(&file_);
  }

  Status CloseFile() {
    if (file_ == nullptr) return Status::OK();
    hudi::WriteStat stat{.group = slice_.group,
                         .path = slice_.PathOf({name_}),
                         .previous_commit = slice_.instant,
                         .rows = file_counts_.inserts + file_counts_.updates,
                         .log_version = name_.log_version,
                         .base_file = slice_.base ? slice_.base->name.ToString() : "",
                         .log_files = log_names_};
    ARROW_ASSIGN_OR_RAISE(stat.bytes, file_->Tell());
    ARROW_RETURN_NOT_OK(scope_.transaction.CloseSoon(std::exchange(file_, nullptr)));
    scope_.Record(std::move(stat), std::exchange(file_counts_, {}));
    return Status::OK();
  }

  TaskScope& scope_;
  const scan::FileSlice& slice_;
  bool erases_;
  hudi::LogRecordEncoder encoder_;
  hudi::DataFileName name_;  // Of the latest file.
  std::vector<std::string> log_names_;
  BlockBuffer data_;
  BlockBuffer deletes_;
  BlockBuffer typeless_deletes_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  hudi::ChangeCounts file_counts_;
};

}  // namespace

Status AppendToLog(TaskScope& scope, const GroupChanges& group) {
  const hudi::FileGroupId& id = group.slice.group;
  ARROW_ASSIGN_OR_RAISE(
      auto encoder, hudi::LogRecordEncoder::Make(scope.snapshot.schema, id.partition, id.file_id,
                                                 scope.context.pool()));
  AppendHandle handle(scope, group, std::move(encoder));
  ARROW_ASSIGN_OR_RAISE(const auto changes, ReadGroupChanges(scope, group));
  ARROW_RETURN_NOT_OK(
      ForEachChunk(*changes, [&](const Chunk& chunk) { return handle.Write(chunk); }));
  return handle.Finish();
}

}  // namespace weir::write
