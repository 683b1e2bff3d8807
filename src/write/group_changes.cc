#include "write/group_changes.h"

#include <array>

#include "scan/slice_reader.h"

namespace weir {
namespace {

class FilledChanges : public ChunkStream {
 public:
  FilledChanges(TaskScope& scope, const GroupChanges& group)
      : scope_(scope), rule_(scope.snapshot.merge_rule()), changes_(scope, group.changes) {}

  Status Open(const FileSlice& slice) {
    const Snapshot& snapshot = scope_.snapshot;
    for (size_t i = kFirstOrderingColumn; i < rule_.first_payload_column(); ++i)
      kept_.push_back({i, i, true});
    const std::vector<std::string> payload = StampedRows::PayloadNames(snapshot.schema);
    std::vector<std::string> wanted;
    for (size_t i = 0; i < payload.size(); ++i) {
      const bool orders = std::ranges::count(snapshot.config.ordering, payload[i], RootOfPath) > 0;
      const bool is_updated =
          IsMetaColumn(payload[i]) || std::ranges::count(scope_.update_columns, payload[i]) > 0;
      if (is_updated && !orders) continue;
      kept_.push_back(
          {rule_.first_payload_column() + i, rule_.first_payload_column() + wanted.size(), orders});
      wanted.push_back(payload[i]);
    }
    ARROW_ASSIGN_OR_RAISE(projection_, Projection::Make(snapshot, wanted));
    return MergeSlice(scope_.context, snapshot, slice, projection_,
                      VersionMerger::Output::kVersions)
        .Value(&stored_rows_);
  }

  // It stops at the end of a stored chunk, so its size is bounded whatever the stored rows take.
  Result<std::optional<Chunk>> Next() override {
    if (!change_ || at_ == RowCount(*change_)) {
      ARROW_ASSIGN_OR_RAISE(change_, changes_.Next());
      at_ = 0;
    }
    if (!change_) return std::nullopt;
    const Strings keys(*(*change_)[kKeyColumn]);
    while (stored_rows_ != nullptr && (!stored_ || LastKey(*stored_) < keys[at_])) {
      ARROW_ASSIGN_OR_RAISE(stored_, stored_rows_->Next());
      if (!stored_) stored_rows_ = nullptr;
    }
    int64_t end = RowCount(*change_);
    if (stored_) end = keys.Seek(std::string(LastKey(*stored_)) + '\0', at_, end);
    Chunk part;
    for (const ColumnPtr& column : *change_) part.push_back(column->Slice(at_, end - at_));
    at_ = end;
    if (stored_) ARROW_RETURN_NOT_OK(Fill(part, *stored_));
    return part;
  }

 private:
  struct KeptColumn {
    size_t in_change;
    size_t in_stored;
    bool orders;  // Then it is kept only where the change has no ordering value.
  };

  static std::string_view LastKey(const Chunk& rows) {
    return Strings(*rows[kKeyColumn])[RowCount(rows) - 1];
  }

  Status Fill(Chunk& changes, const Chunk& stored) const {
    arrow::MemoryPool* pool = scope_.context.pool();
    const Strings keys(*changes[kKeyColumn]);
    const Strings stored_keys(*stored[kKeyColumn]);
    Picks values(pool);
    Picks ordering(pool);
    for (int64_t row = 0, match = 0; row < RowCount(changes); ++row) {
      match = stored_keys.Seek(keys[row], match, RowCount(stored));
      const bool updates = stored_keys[match] == keys[row] && !IsDelete(OpsOf(stored)[match]) &&
                           !IsDelete(OpsOf(changes)[row]);
      updates ? values.Add(1, match) : values.Add(0, row);
      const bool is_timeless = updates && LacksOrdering(changes, row, rule_.ordering_columns());
      is_timeless ? ordering.Add(1, match) : ordering.Add(0, row);
    }
    for (const KeptColumn& column : kept_) {
      const std::array<const arrow::ArrayData*, 2> sources = {changes[column.in_change].get(),
                                                              stored[column.in_stored].get()};
      ARROW_ASSIGN_OR_RAISE(changes[column.in_change],
                            GatherColumn(sources, column.orders ? ordering : values, pool));
    }
    return Status::OK();
  }

  TaskScope& scope_;
  MergeRule rule_;
  StampedRows changes_;
  std::vector<KeptColumn> kept_;
  Projection projection_;
  std::unique_ptr<ChunkStream> stored_rows_;  // Null once it has ended.
  std::optional<Chunk> stored_;
  std::optional<Chunk> change_;
  int64_t at_ = 0;
};

}  // namespace

Result<std::unique_ptr<ChunkStream>> ReadGroupChanges(TaskScope& scope, const GroupChanges& group) {
  if (scope.update_columns.empty() || group.changes.CountRows() == 0) {
    return std::make_unique<StampedRows>(scope, group.changes);
  }
  auto filled = std::make_unique<FilledChanges>(scope, group);
  ARROW_RETURN_NOT_OK(filled->Open(group.slice));
  return filled;
}

}  // namespace weir
