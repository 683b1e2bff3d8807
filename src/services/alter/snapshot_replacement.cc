// An overwrite of a table with its own past.

#include "scan/slice/slice_reader.h"
#include "scan/table_listing.h"
#include "scan/table_scan.h"
#include "services/alter/alter.h"
#include "services/rewriting.h"
#include "state/column_mark.h"
#include "state/past_holds.h"
#include "txn/refusals.h"
#include "write/attempt.h"
#include "write/handles/handles.h"

namespace weir::services {
namespace {

// The paths that mean something else in the files of `now` than in those of `then`.
Result<std::set<std::string>> PathsChangedSince(const Context& context, const scan::Snapshot& now,
                                                const scan::Snapshot& then) {
  const auto present = schema::TypesByPath(*now.schema.data);
  const auto past = schema::TypesByPath(*then.schema.data);
  std::set<std::string> paths;
  for (const auto& [path, type] : present) {
    const auto other = past.find(path);
    const bool are_structs = other != past.end() && type->id() == arrow::Type::STRUCT &&
                             other->second->id() == arrow::Type::STRUCT;
    if (!are_structs && (other == past.end() || !other->second->Equals(*type))) paths.insert(path);
  }
  ARROW_ASSIGN_OR_RAISE(const hudi::History history,
                        hudi::History::Load(context, now.config, now.timeline,
                                            then.timeline.latest_time(), /*with_commits=*/true));
  for (const auto& [instant, commit] : history.writes) {
    if (then.timeline.IsCommitted(instant.time)) continue;
    ARROW_ASSIGN_OR_RAISE(state::ColumnMark mark, state::ColumnMark::Of(commit));
    paths.merge(mark.paths);
  }
  return paths;
}

// At least as many as the slice has. No record of a log is smaller than a byte.
Result<int64_t> MostRowsOf(const Context& context, const scan::FileSlice& slice) {
  if (!slice.base) return slice.bytes();
  ARROW_ASSIGN_OR_RAISE(const auto file, scan::BaseFile::Open(context, slice, *slice.base));
  return file.rows() + slice.bytes() - slice.base->size;
}

// Writes the slice's rows as new file groups, as if this commit had inserted them.
Status CopySliceAsNew(write::TaskScope& scope, const scan::Snapshot& then,
                      const scan::FileSlice& slice, const scan::Projection& projection) {
  ARROW_ASSIGN_OR_RAISE(const int64_t most_rows, MostRowsOf(scope.context, slice));
  ARROW_ASSIGN_OR_RAISE(auto stored, scan::MergeSlice(scope.context, then, slice, projection,
                                                      hudi::VersionMerger::Output::kPayload));
  const auto rows = MapChunks(std::move(stored), [&](Chunk chunk) -> Result<Chunk> {
    std::ranges::move(write::StampsFor(scope, RowCount(chunk)), chunk.begin());
    return chunk;
  });
  write::Destination destination{slice.group.partition};
  if (then.config.buckets) destination.bucket = hudi::BucketOfFileId(slice.group.file_id);
  return write::WriteNewGroups(scope, destination, *rows, most_rows, /*sorted_by_key=*/true);
}

}  // namespace

Result<WriteResult> ReplaceWithSnapshot(txn::Job& job, const scan::Snapshot& now,
                                        const scan::Snapshot& then, bool dry_run) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(const auto past_slices, scan::ListTable(context, then));
  ARROW_RETURN_NOT_OK(CheckOneCommitHolds(context, past_slices));
  ARROW_ASSIGN_OR_RAISE(const auto slices, scan::ListTable(context, now));
  WriteResult result{
      .file_groups_replaced = std::ssize(slices),
      .column_changes = write::ColumnChangesBetween(*now.schema.data, *then.schema.data)};
  ARROW_ASSIGN_OR_RAISE(result.input_rows, scan::CountRows(context, then, past_slices));
  ARROW_ASSIGN_OR_RAISE(result.deleted, scan::CountRows(context, now, slices));
  result.inserted = result.input_rows;
  result.updated = 0;
  ARROW_ASSIGN_OR_RAISE(const auto touched, PathsChangedSince(context, now, then));
  ARROW_ASSIGN_OR_RAISE(const auto holds, state::ListHolds(context));
  if (!touched.empty() && !holds.empty()) {
    result.notes.push_back(
        Concat("a view that uses ", Join(std::vector(touched.begin(), touched.end()), " or "),
               " is rebuilt, or must be created again if its query no longer fits"));
  }
  if (dry_run) return result;

  hudi::CommitMetadata commit{.operation = write::HudiName(write::Operation::kOverwriteTable)};
  for (const scan::FileSlice& slice : slices) commit.replaced.push_back(slice.group);
  scan::Snapshot after = now;
  ARROW_ASSIGN_OR_RAISE(after.schema,
                        then.schema.WithColumnsMark(touched.empty() ? now.schema.columns_mark
                                                                    : context.random->NextUuid()));
  commit.schema = after.schema.data_avro;
  if (!touched.empty()) {
    commit.state[state::kColumnsState] =
        state::ColumnMark{touched, "go back to the columns of " + then.timeline.latest_time()}
            .ToString();
  }
  txn::Transaction transaction(job, after,
                               {.groups = {commit.replaced.begin(), commit.replaced.end()},
                                .claims = [](const hudi::FileGroupId&) { return true; },
                                .check_commit =
                                    [](const hudi::Instant& rival, const hudi::CommitMetadata&) {
                                      return Conflict("commit ", rival.time, " has come first");
                                    },
                                .schema = now.schema.data_avro,
                                .changes_schema = true});
  // Unlike an overwrite, it keeps the remembered deletes. They stop only inserts of their keys.
  ARROW_ASSIGN_OR_RAISE(const auto deletes,
                        write::DeleteRecorder::Start(job, after, write::Operation::kUpsert,
                                                     job.options().remember_deletes));
  ARROW_ASSIGN_OR_RAISE(const std::string plan, hudi::SerializeOverwritePlan(context));
  ARROW_RETURN_NOT_OK(transaction.Begin(hudi::Action::kReplaceCommit, plan));
  if (const auto store = deletes->StoreTask(transaction)) {
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
    ARROW_RETURN_NOT_OK(Guarded(store));
  }
  const auto copy = [&](write::TaskScope& scope, const scan::Projection& projection) {
    return CopySliceAsNew(scope, then, past_slices[scope.number], projection);
  };
  ARROW_ASSIGN_OR_RAISE(commit.stats,
                        RunRewrites(job, after, transaction, past_slices.size(), copy));
  result.files_written = std::ssize(commit.stats);
  for (const hudi::WriteStat& stat : commit.stats) result.bytes_written += stat.bytes;
  ARROW_ASSIGN_OR_RAISE(
      result.completion_time,
      transaction.Commit(std::move(commit),
                         std::bind_front(&write::DeleteRecorder::Seal, deletes.get())));
  result.instant = transaction.instant();
  return result;
}

}  // namespace weir::services
