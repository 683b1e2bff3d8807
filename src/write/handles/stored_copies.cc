#include <array>

#include "hudi/key_cursor.h"
#include "scan/slice/slice_reader.h"
#include "spine/batched_inserts.h"
#include "write/handles/group_changes.h"
#include "write/handles/handles.h"
#include "write/routing/aligned_chunks.h"
#include "write/routing/router.h"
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

class CopyUpdater {
 public:
  CopyUpdater(TaskScope& scope, const GroupChanges& group)
      : scope_(scope),
        context_(scope.context),
        snapshot_(scope.snapshot),
        group_(group),
        rule_(scope.snapshot.merge_rule()) {}

  Result<bool> Run() {
    ARROW_ASSIGN_OR_RAISE(const bool meets_copies, MeetsCopies());
    if (!meets_copies) return false;
    if (group_.slice.compaction_pending) {
      return Unsupported("a key that this write changes is stored twice in the file group ",
                         JoinPath(group_.slice.group.partition, group_.slice.group.file_id),
                         ", whose compaction has not ended; run ", CallTo("compact"),
                         ", and write again");
    }
    ARROW_RETURN_NOT_OK(UpdateCopies());
    return true;
  }

 private:
  Result<bool> MeetsCopies() const {
    ARROW_ASSIGN_OR_RAISE(const scan::Projection projection, scan::Projection::Make(snapshot_, {}));
    ARROW_ASSIGN_OR_RAISE(const auto stored, MergeSliceFor(context_, snapshot_, group_.slice,
                                                           projection, group_.changes));
    const auto changes = group_.changes.Scan(scope_.ChunkBytes());
    AlignedChunks aligned(*stored, *changes);
    bool meets_copies = false;
    std::string previous;  // No key is empty.
    ARROW_RETURN_NOT_OK(ForEachChunk(aligned, [&](const Chunk& versions) {
      const Strings keys(*versions[hudi::kKeyColumn]);
      for (int64_t row = 0; row < RowCount(versions); ++row) {
        if (hudi::IsDelete(hudi::OpsOf(versions)[row]) || !aligned.Find(keys[row])) continue;
        meets_copies |= keys[row] == previous;
        previous = keys[row];
      }
      return Status::OK();
    }));
    return meets_copies;
  }

  Status UpdateCopies() {
    ARROW_ASSIGN_OR_RAISE(
        const scan::Projection projection,
        scan::Projection::Make(snapshot_, StampedRows::PayloadNames(snapshot_.schema)));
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

  hudi::ChangeCounts counts_;
  std::string last_updated_;
};

// Whether a stored row of a group with `leaving_copies` stays. Ask in key order.
Result<bool> StaysAmongCopies(const Chunk& rows, int64_t row, const GroupChanges& group,
                              AlignedChunks& leaving, hudi::KeyCursor& changed) {
  const std::string_view key = Strings(*rows[0])[row];
  const std::optional<int64_t> first = leaving.Find(key);
  if (!first) return changed.Has(key).Map(std::logical_not<>());
  const Chunk& copies = leaving.others();
  const std::string_view sequence = Strings(*rows.back())[row];
  bool must_leave = false;
  for (int64_t at = *first, end = EndOfKey(Strings(*copies[0]), at, RowCount(copies)); at < end;
       ++at) {
    must_leave |= copies[1]->IsNull(at);
    if (!copies[1]->IsNull(at) && Strings(*copies[1])[at] == sequence) return false;
  }
  if (must_leave) return KeyIsTaken(key, group.slice.group.partition);
  return true;
}

}  // namespace

Result<bool> UpdateEachCopy(TaskScope& scope, const GroupChanges& group) {
  if (scope.update_columns.empty() || group.changes.CountRows() == 0) return false;
  return CopyUpdater(scope, group).Run();
}

Status EditCopies(TaskScope& scope, const GroupChanges& group) {
  const Context& context = scope.context;
  ARROW_ASSIGN_OR_RAISE(
      const scan::Projection projection,
      scan::Projection::Make(scope.snapshot, StampedRows::PayloadNames(scope.snapshot.schema)));
  ARROW_ASSIGN_OR_RAISE(auto stored,
                        scan::MergeSlice(context, scope.snapshot, group.slice, projection,
                                         hudi::VersionMerger::Output::kPayload));
  // Each row is its key, its payload, and then its sequence number.
  const auto framed = [](Chunk payload) -> Result<Chunk> {
    constexpr size_t kSequencePosition = 1;
    payload.push_back(payload[kSequencePosition]);
    payload.insert(payload.begin(), ColumnPtr(payload[schema::kKeyPosition]));
    return payload;
  };
  stored = MapChunks(std::move(stored), framed);
  const auto copies = KeepKeysWhole(group.leaving_copies.Scan(scope.ChunkBytes()),
                                    *context.executor, context.pool());
  AlignedChunks aligned(*stored, *copies);
  hudi::KeyCursor changed(group.changes.Scan(scope.ChunkBytes()));
  spine::BatchedInserts rows(/*supersedes=*/nullptr, context.work);
  int64_t removed = 0;
  ARROW_RETURN_NOT_OK(ForEachChunk(aligned, [&](const Chunk& chunk) {
    Picks staying(context.pool());
    for (int64_t row = 0; row < RowCount(chunk); ++row) {
      ARROW_ASSIGN_OR_RAISE(const bool stays,
                            StaysAmongCopies(chunk, row, group, aligned, changed));
      stays ? staying.Add(0, row) : void(++removed);
    }
    return rows.Add(0, chunk, std::move(staying));
  }));

  StampedRows changes(scope, group.changes);
  const auto payload = static_cast<int64_t>(scope.snapshot.merge_rule().first_payload_column());
  int64_t added = 0;
  ARROW_RETURN_NOT_OK(ForEachChunk(changes, [&](const Chunk& versions) {
    Picks live = hudi::LiveRows(versions, context.pool());
    added += live.rows();
    return rows.Add(0, *framed({versions.begin() + payload, versions.end()}), std::move(live));
  }));
  if (removed + added == 0) return Status::OK();

  ARROW_ASSIGN_OR_RAISE(const auto all, rows.Finish());
  const auto sorted =
      MapChunks(all->Scan(0, scope.ChunkBytes()), [](const Chunk& chunk) -> Result<Chunk> {
        return Chunk(chunk.begin() + 1, chunk.end() - 1);
      });
  const int64_t updates = std::min(added, removed);
  return ReplaceSlice(scope, group, *sorted, [&] {
    return hudi::ChangeCounts{added - updates, updates, removed - updates};
  });
}

}  // namespace weir::write
