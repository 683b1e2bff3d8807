#include <arrow/record_batch.h>

#include <array>

#include "scan/slice/slice_reader.h"
#include "sql/prune/evaluate.h"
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
                         ", whose compaction has not ended; run `weir compact`, and write again");
    }
    ARROW_RETURN_NOT_OK(scope_.condition != nullptr ? DeleteCopies() : UpdateCopies());
    return true;
  }

 private:
  // With the columns that the condition tests.
  Result<scan::Projection> ProjectionOf(std::vector<std::string> names) const {
    if (scope_.condition != nullptr) {
      for (const std::string& path : scope_.condition->Paths()) {
        if (std::ranges::count(names, schema::RootOfPath(path)) == 0)
          names.push_back(schema::RootOfPath(path));
      }
    }
    return scan::Projection::Make(snapshot_, names);
  }

  // Whether each row meets the condition. The chunk ends with the projection's payload.
  Result<ColumnPtr> Test(const Chunk& rows, const scan::Projection& projection) const {
    const Chunk payload(rows.end() - projection.payload()->num_fields(), rows.end());
    return sql::Evaluate(*scope_.condition,
                         *arrow::RecordBatch::Make(projection.payload(), RowCount(rows), payload),
                         context_.pool());
  }

  static bool IsTrueAt(const arrow::ArraySpan& truth, int64_t row) {
    return !IsNullAt(truth, row) && BoolAt(truth, row);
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
      ColumnPtr tested;
      if (scope_.condition != nullptr)
        ARROW_RETURN_NOT_OK(Test(versions, projection).Value(&tested));
      const arrow::ArraySpan truth = tested ? arrow::ArraySpan(*tested) : arrow::ArraySpan();
      const Strings keys(*versions[hudi::kKeyColumn]);
      for (int64_t row = 0; row < RowCount(versions); ++row) {
        if (hudi::IsDelete(hudi::OpsOf(versions)[row]) || !aligned.Find(keys[row])) continue;
        ++(tested == nullptr || IsTrueAt(truth, row) ? affected_ : spared_);
        meets_copies_ |= keys[row] == previous;
        previous = keys[row];
      }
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
      ARROW_ASSIGN_OR_RAISE(const ColumnPtr tested, Test(rows, projection));
      const arrow::ArraySpan truth(*tested);
      rows.resize(names.size());
      return RowsWhere(context_, rows, [&](int64_t row) { return !IsTrueAt(truth, row); });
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

  // Of the live rows that have a key of the changes.
  bool meets_copies_ = false;
  int64_t affected_ = 0;
  int64_t spared_ = 0;  // By the condition, which a copy in another group may have met.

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
