#include <array>

#include "scan/slice/slice_reader.h"
#include "write/handles/group_changes.h"
#include "write/handles/handles.h"
#include "write/routing/aligned_chunks.h"
#include "write/routing/stored_keys.h"

namespace weir::write {
namespace {

// The rows for which `is_kept` is true. The result may have none.
template <typename IsKept>
Result<Chunk> RowsWhere(const Context& context, const Chunk& rows, const IsKept& is_kept) {
  Picks picks(context.pool());
  for (int64_t row = 0; row < RowCount(rows); ++row) {
    if (is_kept(row)) picks.Add(0, row);
  }
  if (picks.rows() == 0) return Chunk{rows[0]->Slice(0, 0)};
  return Gather(std::array{&rows}, picks, *context.executor, context.pool());
}

class CopyChanger {
 public:
  CopyChanger(TaskScope& scope, const GroupChanges& group)
      : scope_(scope),
        context_(scope.context),
        snapshot_(scope.snapshot),
        group_(group),
        rule_(scope.snapshot.merge_rule()) {}

  Result<bool> Run() {
    ARROW_RETURN_NOT_OK(Survey());
    if (!meets_copies_ && spared_ == 0) return false;
    if (affected_ == 0) return true;
    if (group_.slice.compaction_pending) {
      return Unsupported("a key that this write changes is stored twice in the file group ",
                         JoinPath(group_.slice.group.partition, group_.slice.group.file_id),
                         ", whose compaction has not ended; run ", CallTo("compact"),
                         ", and write again");
    }
    ARROW_RETURN_NOT_OK(scope_.condition != nullptr ? DeleteCopies() : UpdateCopies());
    return true;
  }

 private:
  // Adds the columns that the condition tests.
  Result<scan::Projection> ProjectionOf(std::vector<std::string> names) const {
    if (scope_.condition != nullptr) {
      for (const auto& [id, name] : scope_.condition->names()) {
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
    return scan::Projection::Make(snapshot_, names);
  }

  // The rows that the write applies to. The chunk ends with the projection's payload.
  Result<Picks> Affected(const Chunk& rows, const scan::Projection& projection) const {
    if (scope_.condition == nullptr || scope_.condition->condition() == nullptr) {
      Picks all(context_.pool());
      all.Add(0, 0, RowCount(rows));
      return all;
    }
    const Chunk payload(rows.end() - projection.payload()->num_fields(), rows.end());
    return scope_.condition->Select(*projection.payload(), payload, context_.sizes().chunk,
                                    context_.pool());
  }

  Status Survey() {
    ARROW_ASSIGN_OR_RAISE(const scan::Projection projection, ProjectionOf({}));
    ARROW_ASSIGN_OR_RAISE(const auto stored, MergeSliceFor(context_, snapshot_, group_.slice,
                                                           projection, group_.changes));
    const auto changes = group_.changes.Scan(scope_.ChunkBytes());
    AlignedChunks aligned(*stored, *changes);
    std::string previous;  // No key is empty.
    return ForEachChunk(aligned, [&](const Chunk& versions) {
      if (aligned.others().empty()) return Status::OK();
      const Strings keys(*versions[hudi::kKeyColumn]);
      // The condition sees no other rows, since they may be deleted or superseded.
      const auto is_met = [&](int64_t row) {
        if (hudi::IsDelete(hudi::OpsOf(versions)[row]) || !aligned.Find(keys[row])) return false;
        meets_copies_ |= keys[row] == previous;
        previous = keys[row];
        return true;
      };
      ARROW_ASSIGN_OR_RAISE(const Chunk met, RowsWhere(context_, versions, is_met));
      if (RowCount(met) == 0) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(const Picks affected, Affected(met, projection));
      affected_ += affected.rows();
      spared_ += RowCount(met) - affected.rows();
      return Status::OK();
    });
  }

  Status DeleteCopies() {
    const std::vector<std::string> names = StampedRows::PayloadNames(snapshot_.schema);
    ARROW_ASSIGN_OR_RAISE(const scan::Projection projection, ProjectionOf(names));
    ARROW_ASSIGN_OR_RAISE(auto stored,
                          scan::MergeSlice(context_, snapshot_, group_.slice, projection,
                                           hudi::VersionMerger::Output::kPayload));
    const auto left = MapChunks(std::move(stored), [&](Chunk rows) -> Result<Chunk> {
      ARROW_ASSIGN_OR_RAISE(const Picks deleted, Affected(rows, projection));
      std::vector<bool> is_kept(RowCount(rows), true);
      for (const Pick& range : deleted.ranges())
        std::fill_n(is_kept.begin() + range.row, range.count, false);
      rows.resize(names.size());
      return RowsWhere(context_, rows, [&](int64_t row) { return is_kept[row]; });
    });
    return ReplaceSlice(scope_, group_, *left,
                        [&] { return hudi::ChangeCounts{.deletes = affected_}; });
  }

  Status UpdateCopies() {
    ARROW_ASSIGN_OR_RAISE(const scan::Projection projection,
                          ProjectionOf(StampedRows::PayloadNames(snapshot_.schema)));
    ARROW_ASSIGN_OR_RAISE(auto versions,
                          scan::MergeSlice(context_, snapshot_, group_.slice, projection,
                                           hudi::VersionMerger::Output::kVersions));
    const auto stored = MapChunks(std::move(versions), [&](const Chunk& rows) {
      return RowsWhere(context_, rows,
                       [&](int64_t row) { return !hudi::IsDelete(hudi::OpsOf(rows)[row]); });
    });
    StampedRows changes(scope_, group_.changes);
    AlignedChunks aligned(*stored, changes);
    StreamOf updated([&]() -> Result<std::optional<Chunk>> {
      ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> rows, aligned.Next());
      if (rows && !aligned.others().empty()) ARROW_RETURN_NOT_OK(Update(*rows, aligned));
      return rows;
    });
    const auto inserts =
        MapChunks(std::make_unique<StampedRows>(scope_, group_.changes), [&](const Chunk& rows) {
          return RowsWhere(context_, rows, [&](int64_t row) {
            return hudi::OpsOf(rows)[row] == hudi::RowOp::kInsert;
          });
        });
    hudi::VersionMerger merged(updated, *inserts, rule_, hudi::VersionMerger::Output::kPayload,
                               *context_.executor, context_.pool());
    return ReplaceSlice(scope_, group_, merged, [&] { return counts_ += merged.counts(); });
  }

  Status Update(Chunk& rows, AlignedChunks& aligned) {
    const Chunk& changes = aligned.others();
    const Strings keys(*rows[hudi::kKeyColumn]);
    Picks values(context_.pool());
    Picks ordering(context_.pool());
    for (int64_t row = 0; row < RowCount(rows); ++row) {
      const int64_t change = aligned.Find(keys[row]).value_or(-1);
      const bool is_timeless =
          change >= 0 && hudi::LacksOrdering(changes, change, rule_.ordering_columns());
      const bool applies = is_timeless || (change >= 0 && rule_(changes, change, rows, row));
      applies ? values.Add(1, change) : values.Add(0, row);
      applies && !is_timeless ? ordering.Add(1, change) : ordering.Add(0, row);
      if (!applies) continue;
      ++counts_.updates;
      if (keys[row] == last_updated_) ++counts_.further_copies;
      last_updated_ = keys[row];
    }
    const std::vector<UpdateRole> roles = RolesInUpdate(scope_);
    for (size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == UpdateRole::kKept) continue;
      const std::array<const arrow::ArrayData*, 2> sources = {rows[i].get(), changes[i].get()};
      ARROW_ASSIGN_OR_RAISE(
          rows[i], GatherColumn(sources, roles[i] == UpdateRole::kOrders ? ordering : values,
                                context_.pool()));
    }
    return Status::OK();
  }

  TaskScope& scope_;
  const Context& context_;
  const scan::Snapshot& snapshot_;
  const GroupChanges& group_;
  hudi::MergeRule rule_;

  // What Survey finds among the live rows that have a key of the changes.
  bool meets_copies_ = false;
  int64_t affected_ = 0;
  int64_t spared_ = 0;  // They fail the condition, which a copy in another group may have met.

  hudi::ChangeCounts counts_;
  std::string last_updated_;
};

}  // namespace

Result<bool> ChangeEachCopy(TaskScope& scope, const GroupChanges& group) {
  if ((scope.condition == nullptr && scope.update_columns.empty()) ||
      group.changes.CountRows() == 0)
    return false;
  return CopyChanger(scope, group).Run();
}

}  // namespace weir::write
