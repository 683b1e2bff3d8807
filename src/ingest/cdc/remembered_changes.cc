#include "ingest/cdc/remembered_changes.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "columns/gather.h"
#include "columns/string_column.h"

namespace weir::ingest {
namespace {

// The payload is the holes, and the bytes of an Arrow stream.
state::Ledger LedgerOfDeletedRow(const Context& context) {
  return {context, {}, {arrow::utf8(), arrow::binary()}};
}

}  // namespace

Result<Chunk> GatherVersions(std::span<const VersionRef* const> versions, size_t begin_column,
                             size_t end_column, arrow::MemoryPool* pool) {
  std::vector<const Chunk*> chunks;
  Picks picks(pool);
  for (const VersionRef* version : versions) {
    const size_t source = std::ranges::find(chunks, version->chunk.get()) - chunks.begin();
    if (source == chunks.size()) chunks.push_back(version->chunk.get());
    picks.Add(source, version->row);
  }
  Chunk gathered;
  std::vector<const arrow::ArrayData*> sources(chunks.size());
  for (size_t column = begin_column; column < end_column; ++column) {
    std::ranges::transform(chunks, sources.begin(),
                           [&](const Chunk* chunk) { return (*chunk)[column].get(); });
    ARROW_ASSIGN_OR_RAISE(gathered.emplace_back(), GatherColumn(sources, picks, pool));
  }
  return gathered;
}

Result<VersionRef> VersionCursor::Find(std::string_view key) {
  while (versions_ != nullptr) {
    if (at_)
      at_.row = Strings(*(*at_.chunk)[hudi::kKeyColumn]).Seek(key, at_.row, RowCount(*at_.chunk));
    if (at_ && at_.row < RowCount(*at_.chunk)) return at_.key() == key ? at_ : VersionRef();
    ARROW_ASSIGN_OR_RAISE(std::optional<Chunk> next, versions_->Next());
    if (next) at_ = {std::make_shared<Chunk>(std::move(*next))};
    if (!next) versions_ = nullptr;
  }
  return VersionRef();
}

Result<VersionRef> RememberedChanges::Cursor::Find(std::string_view key) {
  ARROW_ASSIGN_OR_RAISE(VersionRef found, versions_.Find(key));
  if (found && state::RememberedUntil(*found.chunk, found.row) <= now_ms_) return VersionRef();
  return found;
}

RememberedChanges::RememberedChanges(const Context& context, const scan::Snapshot& table,
                                     state::LedgerRuns runs, std::chrono::seconds keep_for)
    : context_(context),
      rule_(table.merge_rule()),
      ledger_(state::LedgerOfChanges(context, table.config, *table.schema.data)),
      now_ms_(context.clock->Now().time_since_epoch().count()),
      until_ms_(now_ms_ + std::chrono::milliseconds(keep_for).count()),
      recalled_(rule_, context.work),
      noted_(rule_, context.work) {
  runs_ = state::UnexpiredRuns(std::move(runs), now_ms_);
}

Status RememberedChanges::Recall(const state::HashedChanges& hashed, const spine::Spine& events) {
  if (hashed.runs.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(1));
  const int64_t chunk_bytes = context_.sizes().chunk;
  spine::Spine keys_by_hash(nullptr, context_.work);
  ARROW_RETURN_NOT_OK(keys_by_hash.InsertAll(
      *MapChunks(events.Scan(0, chunk_bytes), [&](const Chunk& versions) -> Result<Chunk> {
        return Chunk{hashed.HashesOf(*versions[hudi::kKeyColumn], context_.pool()),
                     versions[hudi::kKeyColumn]};
      })));
  Cursor cursor(ledger_.Read(hashed.runs), now_ms_);
  std::vector<VersionRef> found;
  auto keys = std::make_unique<StringColumnBuilder>(context_.pool());
  const auto flush = [&] {
    if (found.empty()) return Status::OK();
    std::vector<const VersionRef*> all(found.size());
    std::ranges::transform(found, all.begin(), [](const VersionRef& version) { return &version; });
    ARROW_ASSIGN_OR_RAISE(Chunk versions,
                          GatherVersions(all, 0, found[0].chunk->size(), context_.pool()));
    versions[hudi::kKeyColumn] = keys->Finish();
    keys = std::make_unique<StringColumnBuilder>(context_.pool());
    found.clear();
    return recalled_.InsertWhole(versions, arrival_++);
  };
  ARROW_RETURN_NOT_OK(ForEachChunk(*keys_by_hash.Scan(0, chunk_bytes), [&](const Chunk& pairs) {
    for (int64_t row = 0; row < RowCount(pairs); ++row) {
      ARROW_ASSIGN_OR_RAISE(VersionRef version, cursor.Find(Strings(*pairs[0])[row]));
      if (!version) continue;
      // Each version holds on to its whole chunk of the ledger.
      if (!found.empty() && found[0].chunk != version.chunk) ARROW_RETURN_NOT_OK(flush());
      found.push_back(std::move(version));
      keys->Append(Strings(*pairs[1])[row]);
    }
    return Status::OK();
  }));
  ARROW_RETURN_NOT_OK(flush());
  return recalled_.Seal();
}

std::unique_ptr<ChunkStream> RememberedChanges::Read() const {
  if (recalled_.CountRows(0) == 0) return ledger_.Read(runs_);
  return ledger_.Merged(recalled_.Scan(0, context_.sizes().chunk), ledger_.Read(runs_));
}

Status RememberedChanges::Note(const std::vector<Entry>& entries) {
  if (entries.empty() || until_ms_ <= now_ms_) return Status::OK();
  std::vector<const VersionRef*> versions;
  ByteBuffer until(context_.pool());
  StringColumnBuilder holes(context_.pool());
  for (const Entry& entry : entries) {
    has_noted_holes_ |= !entry.holes.empty();
    versions.push_back(&entry.version);
    until.AppendValue(until_ms_);
    holes.Append(entry.holes);
  }
  ARROW_ASSIGN_OR_RAISE(Chunk chunk,
                        GatherVersions(versions, 0, rule_.first_payload_column(), context_.pool()));
  chunk.push_back(
      arrow::ArrayData::Make(arrow::int64(), std::ssize(versions), {nullptr, until.Finish()}, 0));
  chunk.push_back(holes.Finish());
  return noted_.InsertWhole(chunk, arrival_++);
}

Result<state::LedgerRuns> RememberedChanges::Store(int64_t generation) {
  if (noted_.CountRows(0) == 0) return runs_;
  ARROW_RETURN_NOT_OK(noted_.Seal());
  const auto keeps = [&](const Chunk& versions, int64_t row) {
    return state::RememberedUntil(versions, row) > now_ms_;
  };
  return ledger_.Add(runs_, {noted_.Scan(0, context_.sizes().chunk), noted_.CountRows(0), until_ms_,
                             generation, keeps});
}

Result<std::optional<DeletedRow>> DeletedRow::Load(const Context& context,
                                                   const state::LedgerRuns& runs) {
  const state::Ledger ledger = LedgerOfDeletedRow(context);
  ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> version, ledger.Read(runs)->Next());
  if (!version) return std::nullopt;
  const auto text = [&](size_t column) { return Strings(*(*version)[column])[0]; };
  ByteBuffer bytes(context.pool());
  bytes.Append(text(hudi::kFirstOrderingColumn + 1));
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        arrow::ipc::RecordBatchStreamReader::Open(
                            std::make_shared<arrow::io::BufferReader>(bytes.Finish())));
  ARROW_ASSIGN_OR_RAISE(auto values, reader->Next());
  return DeletedRow{std::string(text(hudi::kKeyColumn)),
                    std::string(text(hudi::kFirstOrderingColumn)), std::move(values)};
}

Result<state::LedgerRuns> DeletedRow::Store(const Context& context, int64_t generation) const {
  ARROW_ASSIGN_OR_RAISE(const auto sink,
                        arrow::io::BufferOutputStream::Create(kKiB, context.pool()));
  ARROW_ASSIGN_OR_RAISE(const auto writer, arrow::ipc::MakeStreamWriter(sink, values->schema()));
  ARROW_RETURN_NOT_OK(writer->WriteRecordBatch(*values));
  ARROW_RETURN_NOT_OK(writer->Close());
  ARROW_ASSIGN_OR_RAISE(const auto bytes, sink->Finish());
  const auto column = [&](std::string_view text) {
    StringColumnBuilder builder(context.pool());
    builder.Append(text);
    return builder.Finish();
  };
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr ops,
                        hudi::MakeOps(hudi::RowOp::kUpsert, 1, context.pool()));
  Chunk version = {column(position), ops, column(unknown), column(std::string_view(*bytes))};
  version.back()->type = arrow::binary();
  return LedgerOfDeletedRow(context).Add({},
                                         {StreamOfOne(std::move(version)), 1, INT64_MAX, generation,
                                          [](const Chunk&, int64_t) { return true; }});
}

}  // namespace weir::ingest
