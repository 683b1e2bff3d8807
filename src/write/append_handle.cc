#include "write/append_handle.h"

#include <arrow/io/interfaces.h>

#include <array>

#include "format/data_block.h"
#include "format/delete_block.h"

namespace weir {
namespace {

// Readers decode a delete block whole, and Hudi holds any block in one Java array.
constexpr int64_t kMaxDeleteBlockBytes = 8 * kMiB;
constexpr int64_t kMaxDataBlockBytes = 1024 * kMiB;

// Encoded records, in pieces so that growing never copies them.
class BlockBuffer {
 public:
  explicit BlockBuffer(arrow::MemoryPool* pool) : pool_(pool) {}

  // Where the next record is to be appended.
  ByteBuffer& NextRecord(RowOp op) {
    constexpr size_t kPieceBytes = 1 << 20;
    if (pieces_.empty() || pieces_.back().size() >= kPieceBytes) {
      const bool is_first = pieces_.empty();
      if (!is_first) sealed_bytes_ += static_cast<int64_t>(pieces_.back().size());
      pieces_.emplace_back(pool_).Reserve(is_first ? 0 : kPieceBytes + (kPieceBytes / 16));
    }
    ++records_;
    if (op == RowOp::kInsert) ++counts_.inserts;
    if (op == RowOp::kUpdate || op == RowOp::kUpsert) ++counts_.updates;
    if (op == RowOp::kDelete) ++counts_.deletes;
    return pieces_.back();
  }

  int64_t records() const { return records_; }
  const ChangeCounts& counts() const { return counts_; }
  int64_t bytes() const {
    return sealed_bytes_ + (pieces_.empty() ? 0 : static_cast<int64_t>(pieces_.back().size()));
  }

  std::vector<std::string_view> Between(std::string_view front, std::string_view back) const {
    std::vector<std::string_view> content = {front};
    for (const ByteBuffer& piece : pieces_) content.push_back(piece.view());
    content.push_back(back);
    return content;
  }

  void Clear() { *this = BlockBuffer(pool_); }

 private:
  arrow::MemoryPool* pool_;
  std::vector<ByteBuffer> pieces_;
  int64_t sealed_bytes_ = 0;
  int64_t records_ = 0;
  ChangeCounts counts_;
};

class AppendHandle {
 public:
  AppendHandle(TaskScope& scope, const FileSlice& slice, LogRecordEncoder encoder)
      : scope_(scope),
        slice_(slice),
        encoder_(std::move(encoder)),
        name_{slice.group.file_id, scope.transaction.instant(), scope.WriteToken()},
        data_(scope.context.pool()),
        deletes_(scope.context.pool()),
        typeless_deletes_(scope.context.pool()) {
    if (scope.snapshot.config.version == 6) {
      // The name has the slice's instant instead of ours, so the token must keep it from being a
      // rival's too. Each of its three numbers must fit an int.
      const std::string own = std::exchange(name_.instant, slice.instant);
      name_.write_token = Concat(scope.number, "-", own.substr(0, 8), "-", own.substr(8));
    }
    for (const DataFile& log : slice.logs) {
      log_names_.push_back(log.name.ToString());
      if (log.name.instant == name_.instant) name_.log_version = log.name.log_version;
    }
  }

  Status Write(const Chunk& versions) {
    const MergeRule rule = scope_.snapshot.merge_rule();
    std::vector<arrow::ArraySpan> columns;
    for (const ColumnPtr& column : versions) columns.emplace_back(*column);
    const auto ordering = std::span(columns).subspan(kFirstOrderingColumn, rule.ordering_columns());
    const auto payload = std::span(columns).subspan(rule.first_payload_column());
    const int64_t limit = scope_.tuning.log_block_bytes;
    const Strings keys(columns[kKeyColumn]);
    const RowOp* ops = OpsOf(versions);
    for (int64_t row = 0; row < RowCount(versions); ++row) {
      if (!IsDelete(ops[row])) {
        encoder_.Encode(payload, row, data_.NextRecord(ops[row]));
        if (data_.bytes() >= std::min(limit, kMaxDataBlockBytes)) ARROW_RETURN_NOT_OK(FlushData());
        continue;
      }
      // hudi-rs cannot read a block whose ordering values are of several types.
      const bool typeless = LacksOrdering(versions, row, ordering.size());
      BlockBuffer& block = typeless ? typeless_deletes_ : deletes_;
      EncodeDelete(keys[row], slice_.group.partition,
                   ordering.first(typeless ? 0 : ordering.size()), row, block.NextRecord(ops[row]));
      if (block.bytes() >= std::min(limit, kMaxDeleteBlockBytes)) {
        ARROW_RETURN_NOT_OK(FlushDeletes(block));
      }
    }
    return Status::OK();
  }

  Status Finish() {
    ARROW_RETURN_NOT_OK(FlushData());
    ARROW_RETURN_NOT_OK(FlushDeletes(deletes_));
    ARROW_RETURN_NOT_OK(FlushDeletes(typeless_deletes_));
    return CloseFile();
  }

 private:
  Status FlushData() {
    return Flush(data_, LogBlockType::kAvro, LogRecordEncoder::Front(data_.records()), "");
  }

  Status FlushDeletes(BlockBuffer& block) {
    const DeleteFraming framing =
        FrameDeletes(block.records(), block.bytes(), scope_.context.pool());
    return Flush(block, LogBlockType::kDelete, framing.front, framing.back);
  }

  Status Flush(BlockBuffer& block, LogBlockType type, std::string_view front,
               std::string_view back) {
    if (block.records() == 0) return Status::OK();
    if (file_ == nullptr) ARROW_RETURN_NOT_OK(OpenFile());
    const LogHeader header = {{LogHeaderKey::kInstant, scope_.transaction.instant()},
                              {LogHeaderKey::kSchema, scope_.snapshot.schema.stored_avro}};
    ARROW_RETURN_NOT_OK(WriteLogBlock(*file_, type, header, block.Between(front, back)));
    file_counts_ += block.counts();
    block.Clear();
    ARROW_ASSIGN_OR_RAISE(const int64_t size, file_->Tell());
    return size >= scope_.tuning.log_file_bytes ? CloseFile() : Status::OK();
  }

  Status OpenFile() {
    ++name_.log_version;
    log_names_.push_back(name_.ToString());
    ARROW_RETURN_NOT_OK(
        scope_.transaction.Announce(slice_.group.partition, name_, /*is_new_group=*/false));
    return scope_.context.storage->Create(slice_.PathOf({name_})).Value(&file_);
  }

  Status CloseFile() {
    if (file_ == nullptr) return Status::OK();
    WriteStat stat{.group = slice_.group,
                   .path = slice_.PathOf({name_}),
                   .previous_commit = slice_.instant,
                   .rows = file_counts_.inserts + file_counts_.updates,
                   .log_version = name_.log_version,
                   .base_file = slice_.base ? slice_.base->name.ToString() : "",
                   .log_files = log_names_};
    ARROW_ASSIGN_OR_RAISE(stat.bytes, file_->Tell());
    ARROW_RETURN_NOT_OK(std::exchange(file_, nullptr)->Close());
    scope_.Record(std::move(stat), std::exchange(file_counts_, {}));
    return Status::OK();
  }

  TaskScope& scope_;
  const FileSlice& slice_;
  LogRecordEncoder encoder_;
  DataFileName name_;  // Of the latest file.
  std::vector<std::string> log_names_;
  BlockBuffer data_;
  BlockBuffer deletes_;
  BlockBuffer typeless_deletes_;
  std::shared_ptr<arrow::io::OutputStream> file_;
  ChangeCounts file_counts_;
};

}  // namespace

Status AppendToLog(TaskScope& scope, const GroupChanges& group) {
  const FileGroupId& id = group.slice.group;
  ARROW_ASSIGN_OR_RAISE(auto encoder,
                        LogRecordEncoder::Make(scope.snapshot.schema, id.partition, id.file_id));
  AppendHandle handle(scope, group.slice, std::move(encoder));
  StampedRows changes(scope, group.changes);
  ARROW_RETURN_NOT_OK(
      ForEachChunk(changes, [&](const Chunk& chunk) { return handle.Write(chunk); }));
  return handle.Finish();
}

}  // namespace weir
