#include "write/handles/group_changes.h"

#include <array>

#include "write/routing/aligned_chunks.h"
#include "write/routing/stored_keys.h"

namespace weir::write {
namespace {

class FilledChanges : public ChunkStream {
 public:
  FilledChanges(TaskScope& scope, const GroupChanges& group)
      : scope_(scope), rule_(scope.snapshot.merge_rule()), changes_(scope, group.changes) {}

  Status Open(const GroupChanges& group) {
    const scan::Snapshot& snapshot = scope_.snapshot;
    const std::vector<std::string> payload = StampedRows::PayloadNames(snapshot.schema);
    const std::vector<UpdateRole> roles = RolesInUpdate(scope_);
    const size_t first = rule_.first_payload_column();
    std::vector<std::string> wanted;
    for (size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == UpdateRole::kUpdated) continue;
      kept_.push_back({i, i < first ? i : first + wanted.size(), roles[i] == UpdateRole::kOrders});
      if (i >= first) wanted.push_back(payload[i - first]);
    }
    ARROW_ASSIGN_OR_RAISE(projection_, scan::Projection::Make(snapshot, wanted));
    ARROW_ASSIGN_OR_RAISE(
        stored_, MergeSliceFor(scope_.context, snapshot, group.slice, projection_, group.changes));
    aligned_ = std::make_unique<AlignedChunks>(changes_, *stored_);
    return Status::OK();
  }

  // It stops at the end of a stored chunk, so its size is bounded whatever the stored rows take.
  Result<std::optional<Chunk>> Next() override {
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> part, aligned_->Next());
    if (part && !aligned_->others().empty()) ARROW_RETURN_NOT_OK(Fill(*part, aligned_->others()));
    return part;
  }

 private:
  struct KeptColumn {
    size_t in_change;
    size_t in_stored;
    bool orders;
  };

  Status Fill(Chunk& changes, const Chunk& stored) const {
    arrow::MemoryPool* pool = scope_.context.pool();
    const Strings keys(*changes[hudi::kKeyColumn]);
    Picks values(pool);
    Picks ordering(pool);
    for (int64_t row = 0; row < RowCount(changes); ++row) {
      const int64_t match = aligned_->Find(keys[row]).value_or(-1);
      const bool updates = match >= 0 && !hudi::IsDelete(hudi::OpsOf(stored)[match]) &&
                           !hudi::IsDelete(hudi::OpsOf(changes)[row]);
      updates ? values.Add(1, match) : values.Add(0, row);
      const bool is_timeless =
          updates && hudi::LacksOrdering(changes, row, rule_.ordering_columns());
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
  hudi::MergeRule rule_;
  StampedRows changes_;
  std::vector<KeptColumn> kept_;
  scan::Projection projection_;
  std::unique_ptr<ChunkStream> stored_;
  std::unique_ptr<AlignedChunks> aligned_;
};

}  // namespace

std::vector<UpdateRole> RolesInUpdate(const TaskScope& scope) {
  const scan::Snapshot& snapshot = scope.snapshot;
  std::vector<UpdateRole> roles(hudi::kFirstOrderingColumn, UpdateRole::kUpdated);
  roles.resize(snapshot.merge_rule().first_payload_column(), UpdateRole::kOrders);
  for (const std::string& name : StampedRows::PayloadNames(snapshot.schema)) {
    if (std::ranges::count(snapshot.config.ordering, name, schema::RootOfPath) > 0) {
      roles.push_back(UpdateRole::kOrders);
    } else if (schema::IsMetaColumn(name) || std::ranges::count(scope.update_columns, name) > 0) {
      roles.push_back(UpdateRole::kUpdated);
    } else {
      roles.push_back(UpdateRole::kKept);
    }
  }
  return roles;
}

Result<std::unique_ptr<ChunkStream>> ReadGroupChanges(TaskScope& scope, const GroupChanges& group) {
  if (scope.update_columns.empty() || group.changes.CountRows() == 0) {
    return std::make_unique<StampedRows>(scope, group.changes);
  }
  auto filled = std::make_unique<FilledChanges>(scope, group);
  ARROW_RETURN_NOT_OK(filled->Open(group));
  return filled;
}

}  // namespace weir::write
