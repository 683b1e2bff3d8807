#include "write/handles/base_handles.h"

#include <arrow/io/interfaces.h>

#include "scan/slice/log_merge.h"
#include "scan/slice/slice_reader.h"
#include "write/handles/group_changes.h"
#include "write/handles/handles.h"
#include "write/handles/kept_pages.h"

namespace weir::write {
namespace {

// One base file. It is announced only once its first row group is ready. By then the disk has
// caught up with the file before, which the sync of the marker would wait for.
class BaseHandle {
 public:
  BaseHandle(TaskScope& scope, hudi::FileGroupId group, const scan::FileSlice* previous,
             int64_t max_rows, bool sorted_by_key = true,
             std::span<const hudi::ColumnSource> sources = {})
      : scope_(scope),
        group_(std::move(group)),
        previous_(previous),
        name_{group_.file_id, scope.transaction.instant(), scope.WriteToken()},
        writer_(scope.context, scope.snapshot.schema, scope.tuning,
                {.partition = group_.partition,
                 .name = name_.ToString(),
                 .max_rows = max_rows,
                 .sorted_by_key = sorted_by_key,
                 .ordering = scope.snapshot.config.ordering,
                 .sources = sources},
                [this] { return Create(); }) {}

  hudi::BaseFileWriter& writer() { return writer_; }

  Status Write(const Chunk& payload) { return writer_.Write(payload); }

  Status Finish(const hudi::ChangeCounts& counts) {
    ARROW_RETURN_NOT_OK(writer_.Finish());
    hudi::WriteStat stat{.group = group_, .path = path()};
    if (previous_ != nullptr) stat.previous_commit = previous_->instant;
    stat.rows = writer_.rows();
    stat.urgency = previous_ == nullptr && scope_.is_crowded ? 1 : 0;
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

// The stored rows of a slice that is being rewritten.
struct OldRows {
  std::optional<KeptPages> kept;      // Empty without a base file.
  std::unique_ptr<ChunkStream> rest;  // The other live rows: as versions if changes are to be
                                      // merged with them, or else their payload.
  int64_t base_rows = 0;
  int64_t log_records = 0;
};

Result<Chunk> WithoutDeletes(const Context& context, const Chunk& versions) {
  const Picks live = hudi::LiveRows(versions, context.pool());
  return Gather(std::array{&versions}, live, *context.executor, context.pool());
}

// `changes` are all that may be merged with them. The projection must outlive the result.
Result<OldRows> ReadOldRows(const TaskScope& scope, const scan::FileSlice& slice,
                            const scan::Projection& projection,
                            std::initializer_list<spine::RowSet> changes) {
  const Context& context = scope.context;
  OldRows old;
  if (slice.base) {
    ARROW_ASSIGN_OR_RAISE(scan::BaseFile base, scan::BaseFile::Open(context, slice, *slice.base));
    old.base_rows = base.rows();
    ARROW_ASSIGN_OR_RAISE(old.kept, KeptPages::Of(std::move(base)));
  }
  for (const spine::RowSet& rows : changes) {
    for (const auto chunks = rows.Scan(context.sizes().chunk); old.kept && old.kept->keeps_any();) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, chunks->Next());
      if (!chunk || !old.kept->MayBeTouchedFrom(Strings(*(*chunk)[hudi::kKeyColumn])[0])) break;
      old.kept->Touch(*(*chunk)[hudi::kKeyColumn]);
    }
  }
  const auto open_base = [&]() -> Result<std::unique_ptr<ChunkStream>> {
    if (!old.kept) return std::make_unique<EmptyStream>();
    return old.kept->Settle().ReadSorted(projection, scope.ChunkBytes());
  };
  // Without changes to follow, the merge itself can drop the deletes, which spares a copy.
  const bool is_last = changes.size() == 0;
  if (slice.logs.empty() && !is_last) {
    ARROW_ASSIGN_OR_RAISE(old.rest, open_base());
    return old;
  }
  ARROW_ASSIGN_OR_RAISE(const auto blocks, scan::LiveBlocks(context, scope.snapshot, slice));
  const auto touch = [&](Chunk versions) -> Result<Chunk> {
    old.log_records += RowCount(versions);
    if (old.kept) old.kept->Touch(*versions[hudi::kKeyColumn]);
    return versions;
  };
  ARROW_ASSIGN_OR_RAISE(
      old.rest, scan::MergeLogs(context, scope.snapshot.merge_rule(), projection,
                                {.blocks = blocks,
                                 .screen = touch,
                                 .open_base = open_base,
                                 .output = is_last ? hudi::VersionMerger::Output::kPayload
                                                   : hudi::VersionMerger::Output::kVersions}));
  if (!is_last)
    old.rest = MapChunks(std::move(old.rest), std::bind_front(WithoutDeletes, std::cref(context)));
  return old;
}

Status WriteAround(std::optional<KeptPages>& kept, ChunkStream& rows, BaseHandle& file) {
  ARROW_RETURN_NOT_OK(ForEachChunk(rows, [&](const Chunk& chunk) {
    return kept ? kept->Write(chunk, file.writer()) : file.Write(chunk);
  }));
  return kept ? kept->WriteRest(file.writer()) : Status::OK();
}

// Turns the payload that PayloadNamesOf names into that of StampedRows.
std::unique_ptr<ChunkStream> Reshaped(const TaskScope& scope, std::unique_ptr<ChunkStream> rows,
                                      std::span<const hudi::ColumnSource> sources) {
  return MapChunks(std::move(rows), [&scope, sources](const Chunk& old) -> Result<Chunk> {
    auto next = old.begin() + schema::kKeyPosition + 1;
    Chunk chunk(old.begin(), next);
    for (int i = 0; const hudi::ColumnSource& source : sources) {
      const auto& field = scope.snapshot.schema.data->field(i++);
      if (source.field == nullptr) {
        ARROW_RETURN_NOT_OK(AppendNullColumns({field}, chunk, scope.context.pool()));
      } else if (chunk.push_back(*next++); source.convert) {
        ARROW_ASSIGN_OR_RAISE(chunk.back(), source.convert(chunk.back()));
      }
    }
    return chunk;
  });
}

Status CopyAll(const Context& context, const scan::BaseFile& base, BaseHandle& file) {
  const int64_t unused_by_merge = context.sizes().merge;
  const pq::ParquetFile& parquet = base.parquet();
  for (const int row_group : parquet.AllRowGroups()) {
    ARROW_RETURN_NOT_OK(CheckNotStopped());
    const Status copied =
        file.writer().Copy(parquet, base.keys().twin, parquet.WholeOf(row_group), unused_by_merge);
    ARROW_RETURN_NOT_OK(Is(ErrorKind::kCorrupt, copied) ? At(base.description(), copied) : copied);
  }
  return Status::OK();
}

}  // namespace

std::vector<std::string> PayloadNamesOf(std::span<const hudi::ColumnSource> sources) {
  std::vector<std::string> names = {schema::kCommitTimeColumn, schema::kSequenceColumn,
                                    schema::kRecordKeyColumn};
  for (const hudi::ColumnSource& source : sources) {
    if (source.field != nullptr) names.push_back(source.field->name());
  }
  return names;
}

Status ReshapeSlice(TaskScope& scope, const scan::FileSlice& slice,
                    const scan::Projection& projection,
                    std::span<const hudi::ColumnSource> sources) {
  if (!slice.base || !slice.logs.empty()) {
    ARROW_ASSIGN_OR_RAISE(OldRows old, ReadOldRows(scope, slice, projection, {}));
    BaseHandle file(scope, slice.group, &slice, old.base_rows + old.log_records,
                    /*sorted_by_key=*/true, sources);
    ARROW_RETURN_NOT_OK(
        WriteAround(old.kept, *Reshaped(scope, std::move(old.rest), sources), file));
    return file.Finish({});
  }
  ARROW_ASSIGN_OR_RAISE(const auto base, scan::BaseFile::Open(scope.context, slice, *slice.base));
  BaseHandle file(scope, slice.group, &slice, base.rows(), base.keys().sorted, sources);
  if (base.parquet().has_checksums()) {
    ARROW_RETURN_NOT_OK(CopyAll(scope.context, base, file));
  } else {
    ARROW_ASSIGN_OR_RAISE(auto rows, base.ReadPayload(projection));
    ARROW_RETURN_NOT_OK(ForEachChunk(*Reshaped(scope, std::move(rows), sources),
                                     [&](const Chunk& chunk) { return file.Write(chunk); }));
  }
  return file.Finish({});
}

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

Status CompactSlice(TaskScope& scope, const scan::FileSlice& slice,
                    const scan::Projection& projection) {
  ARROW_ASSIGN_OR_RAISE(OldRows old, ReadOldRows(scope, slice, projection, {}));
  BaseHandle file(scope, slice.group, &slice, old.base_rows + old.log_records);
  ARROW_RETURN_NOT_OK(WriteAround(old.kept, *old.rest, file));
  return file.Finish({});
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
  if (!scope.snapshot.config.merge_on_read() && (!slice.base || !slice.logs.empty())) {
    return Corrupt("file group ", slice.group.file_id, " of a copy-on-write table has log files");
  }
  ARROW_ASSIGN_OR_RAISE(OldRows old,
                        ReadOldRows(scope, slice, projection, {group.changes, new_rows.all()}));
  const int64_t most_old_rows = old.base_rows + old.log_records;
  BaseHandle file(scope, slice.group, &slice,
                  most_old_rows + group.changes.CountRows() + new_rows.most_rows_left());

  int64_t unread_rows = most_old_rows;
  StreamOf old_rows([&]() -> Result<std::optional<Chunk>> {
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> chunk, old.rest->Next());
    if (chunk) unread_rows -= RowCount(*chunk);
    return chunk;
  });
  // The old rows must all stay in this file, so room is kept for those still to come.
  bool full = false;
  StreamOf admitted_rows([&]() -> Result<std::optional<Chunk>> {
    ARROW_ASSIGN_OR_RAISE(const bool has_more, new_rows.HasMore());
    const int64_t rows_to_come = unread_rows - (old.kept ? old.kept->rows_copied() : 0);
    const int64_t unread_bytes = slice.bytes() * rows_to_come / std::max<int64_t>(most_old_rows, 1);
    if (has_more && !full) ARROW_RETURN_NOT_OK(file.writer().IsFull(unread_bytes).Value(&full));
    return full ? std::nullopt : new_rows.Next();
  });

  ARROW_ASSIGN_OR_RAISE(const auto changes, ReadGroupChanges(scope, group));
  hudi::VersionMerger incoming =
      Merge(scope, *changes, admitted_rows, hudi::VersionMerger::Output::kVersions);
  hudi::VersionMerger merged =
      Merge(scope, old_rows, incoming, hudi::VersionMerger::Output::kPayload);
  ARROW_RETURN_NOT_OK(WriteAround(old.kept, merged, file));
  return file.Finish(merged.counts());
}

}  // namespace weir::write
