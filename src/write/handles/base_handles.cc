#include <arrow/io/interfaces.h>

#include "hudi/base_file/base_file_writer.h"
#include "scan/slice/slice_reader.h"
#include "write/handles/group_changes.h"
#include "write/handles/handles.h"

namespace weir::write {
namespace {

// One base file. It is announced only once its first row group is ready. By then the disk has
// caught up with the file before, which the sync of the marker would wait for.
class BaseHandle {
 public:
  BaseHandle(TaskScope& scope, hudi::FileGroupId group, const scan::FileSlice* previous,
             int64_t max_rows, bool sorted_by_key = true)
      : scope_(scope),
        group_(std::move(group)),
        previous_(previous),
        name_{group_.file_id, scope.transaction.instant(), scope.WriteToken()},
        writer_(
            scope.context, scope.snapshot.schema, scope.tuning, group_.partition, name_.ToString(),
            [this] { return Create(); }, max_rows, sorted_by_key) {}

  hudi::BaseFileWriter& writer() { return writer_; }

  Status Write(const Chunk& payload) { return writer_.Write(payload); }

  Status Finish(const hudi::ChangeCounts& counts) {
    ARROW_RETURN_NOT_OK(writer_.Finish());
    hudi::WriteStat stat{.group = group_, .path = path()};
    if (previous_ != nullptr) stat.previous_commit = previous_->instant;
    stat.rows = writer_.rows();
    ARROW_ASSIGN_OR_RAISE(stat.bytes, file_->Tell());
    ARROW_RETURN_NOT_OK(scope_.transaction.CloseSoon(std::move(file_)));
    scope_.Record(std::move(stat), counts);
    return Status::OK();
  }

 private:
  std::string path() const { return JoinPath(group_.partition, name_.ToString()); }

  Result<std::shared_ptr<arrow::io::OutputStream>> Create() {
    ARROW_ASSIGN_OR_RAISE(const bool is_free, scope_.transaction.Announce(group_.partition, name_,
                                                                          previous_ == nullptr));
    if (!is_free) return Conflict("another writer has taken the name ", name_.ToString());
    ARROW_ASSIGN_OR_RAISE(file_, scope_.context.storage->Create(path()));
    return file_;
  }

  TaskScope& scope_;
  hudi::FileGroupId group_;
  const scan::FileSlice* previous_;
  hudi::DataFileName name_;
  hudi::BaseFileWriter writer_;
  std::shared_ptr<arrow::io::OutputStream> file_;
};

hudi::VersionMerger Merge(const TaskScope& scope, ChunkStream& rows, ChunkStream& changes,
                          hudi::VersionMerger::Output output) {
  return {rows,
          changes,
          scope.snapshot.merge_rule(),
          output,
          *scope.context.executor,
          scope.context.pool()};
}

// For a merge-on-read group whose next rows cannot go into a log.
Status RewriteWithLogs(TaskScope& scope, const GroupChanges& group,
                       const scan::Projection& projection) {
  const Context& context = scope.context;
  ARROW_ASSIGN_OR_RAISE(auto versions,
                        scan::MergeSlice(context, scope.snapshot, group.slice, projection,
                                         hudi::VersionMerger::Output::kVersions));
  const auto rows = MapChunks(std::move(versions), [&](const Chunk& chunk) {
    Picks live(context.pool());
    for (int64_t row = 0; row < RowCount(chunk); ++row) {
      if (!hudi::IsDelete(hudi::OpsOf(chunk)[row])) live.Add(0, row);
    }
    return Gather(std::array{&chunk}, live, *context.executor, context.pool());
  });
  ARROW_ASSIGN_OR_RAISE(const auto changes, ReadGroupChanges(scope, group));
  hudi::VersionMerger merged = Merge(scope, *rows, *changes, hudi::VersionMerger::Output::kPayload);
  BaseHandle file(scope, group.slice.group, &group.slice,
                  group.slice.bytes() + group.changes.CountRows());
  ARROW_RETURN_NOT_OK(ForEachChunk(merged, [&](const Chunk& chunk) { return file.Write(chunk); }));
  return file.Finish(merged.counts());
}

}  // namespace

Status CreateFiles(TaskScope& scope, const Destination& destination, StampedRows& rows) {
  EmptyStream nothing;
  hudi::VersionMerger live = Merge(scope, nothing, rows, hudi::VersionMerger::Output::kPayload);
  return WriteNewGroups(scope, destination, live, rows.most_rows_left(), /*sorted_by_key=*/true);
}

Status WriteNewGroups(TaskScope& scope, const Destination& destination, ChunkStream& rows,
                      int64_t most_rows, bool sorted_by_key) {
  ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, rows.Next());
  while (chunk) {
    BaseHandle file(
        scope, {destination.partition, hudi::NewFileId(*scope.context.random, destination.bucket)},
        nullptr, std::max(most_rows, RowCount(*chunk)), sorted_by_key);
    for (bool full = false; chunk && !full;) {
      ARROW_RETURN_NOT_OK(file.Write(*chunk));
      ARROW_ASSIGN_OR_RAISE(chunk, rows.Next());
      if (!destination.bucket) ARROW_RETURN_NOT_OK(file.writer().IsFull().Value(&full));
    }
    most_rows -= file.writer().rows();
    ARROW_RETURN_NOT_OK(file.Finish({.inserts = file.writer().rows()}));
  }
  return Status::OK();
}

Status WriteNextBase(TaskScope& scope, const scan::FileSlice& slice, ChunkStream& rows) {
  return ReplaceSlice(scope, {slice}, rows, [] { return hudi::ChangeCounts(); });
}

Status ReplaceSlice(TaskScope& scope, const GroupChanges& group, ChunkStream& rows,
                    const std::function<hudi::ChangeCounts()>& counts) {
  const scan::FileSlice& slice = group.slice;
  // No row is smaller than a byte, and the Bloom filter shrinks to the rows that there are.
  BaseHandle file(scope, slice.group, &slice, slice.bytes() + group.changes.CountRows());
  ARROW_RETURN_NOT_OK(ForEachChunk(rows, [&](const Chunk& chunk) { return file.Write(chunk); }));
  return file.Finish(counts());
}

Status RewriteFile(TaskScope& scope, const GroupChanges& group, StampedRows& new_rows) {
  const scan::FileSlice& slice = group.slice;
  ARROW_ASSIGN_OR_RAISE(
      const scan::Projection projection,
      scan::Projection::Make(scope.snapshot, StampedRows::PayloadNames(scope.snapshot.schema)));
  if (scope.snapshot.config.merge_on_read() && !slice.logs.empty())
    return RewriteWithLogs(scope, group, projection);
  if (!slice.base || !slice.logs.empty()) {
    return Corrupt("file group ", slice.group.file_id, " of a copy-on-write table has log files");
  }
  ARROW_ASSIGN_OR_RAISE(const scan::BaseFile base,
                        scan::BaseFile::Open(scope.context, slice, *slice.base));
  ARROW_ASSIGN_OR_RAISE(const auto base_rows, base.ReadSorted(projection, scope.ChunkBytes()));
  BaseHandle file(scope, slice.group, &slice,
                  base.rows() + group.changes.CountRows() + new_rows.most_rows_left());

  int64_t unread_rows = base.rows();
  StreamOf old_rows([&]() -> Result<std::optional<Chunk>> {
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, base_rows->Next());
    if (chunk) unread_rows -= RowCount(*chunk);
    return chunk;
  });
  // The old rows must all stay in this file, so room is kept for those still to come.
  bool full = false;
  StreamOf admitted_rows([&]() -> Result<std::optional<Chunk>> {
    ARROW_ASSIGN_OR_RAISE(const bool has_more, new_rows.HasMore());
    const int64_t unread_bytes = slice.base->size * unread_rows / std::max<int64_t>(base.rows(), 1);
    if (has_more && !full) ARROW_RETURN_NOT_OK(file.writer().IsFull(unread_bytes).Value(&full));
    return full ? std::nullopt : new_rows.Next();
  });

  ARROW_ASSIGN_OR_RAISE(const auto changes, ReadGroupChanges(scope, group));
  hudi::VersionMerger incoming =
      Merge(scope, *changes, admitted_rows, hudi::VersionMerger::Output::kVersions);
  hudi::VersionMerger merged =
      Merge(scope, old_rows, incoming, hudi::VersionMerger::Output::kPayload);
  ARROW_RETURN_NOT_OK(ForEachChunk(merged, [&](const Chunk& chunk) { return file.Write(chunk); }));
  return file.Finish(merged.counts());
}

}  // namespace weir::write
