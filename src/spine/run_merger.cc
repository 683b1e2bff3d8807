#include "spine/run_merger.h"

#include <algorithm>
#include <limits>

#include "columns/gather.h"
#include "memory/byte_buffer.h"
#include "spine/run_tournament.h"

namespace weir::spine {
namespace {

using Cursor = RunTournament::Cursor;

// The rows of the next chunk, and the pages that they are in.
class Selection {
 public:
  explicit Selection(arrow::MemoryPool* pool) : picks_(pool) {}

  Picks& picks() { return picks_; }
  int64_t bytes() const { return bytes_; }

  void Add(Cursor& cursor, int64_t row) {
    if (cursor.source < 0) cursor.source = Hold(cursor.at.page);
    picks_.Add(cursor.source, row);
    PrefetchAhead(cursor.row_bytes + row);
    PrefetchAhead(cursor.keys[row].data());
    bytes_ += cursor.row_bytes[row] + kRowOverheadBytes;
  }

  // For a row whose page its cursor has left.
  void Add(const PagePtr& page, int64_t row) {
    picks_.Add(Hold(page), row);
    bytes_ += page->RowSizes()[row] + kRowOverheadBytes;
  }

  // Counts a row that was folded away. Its page stays in memory if another row of it is picked.
  void CountFolded(int64_t bytes) { bytes_ += bytes; }

  Result<Chunk> Gather(Workspace& work) const {
    return weir::Gather(sources_, picks_, work.executor(), work.pool());
  }

 private:
  int Hold(const PagePtr& page) {
    pages_.push_back(page);
    sources_.push_back(&page->rows);
    return static_cast<int>(pages_.size()) - 1;
  }

  Picks picks_;
  std::vector<PagePtr> pages_;
  std::vector<const Chunk*> sources_;
  int64_t bytes_ = 0;
};

class ShardMerger : public ChunkStream {
 public:
  ShardMerger(std::shared_ptr<Workspace> work, const Runs& runs, uint32_t shard,
              Supersedes supersedes, int64_t chunk_bytes)
      : work_(std::move(work)),
        rows_(runs, {shard, shard}),
        supersedes_(std::move(supersedes)),
        chunk_bytes_(chunk_bytes) {}

  Result<std::optional<Chunk>> Next() override {
    ARROW_RETURN_NOT_OK(failure_);
    Result<std::optional<Chunk>> chunk = Guarded([&] { return Merge(); });
    rows_.Pause();
    failure_ = chunk.status();
    return chunk;
  }

 private:
  Result<std::optional<Chunk>> Merge() {
    ARROW_RETURN_NOT_OK(rows_.Resume());
    if (!rows_.HasRow()) return std::nullopt;
    Selection selection(work_->pool());
    do {
      if (supersedes_) {
        FoldKey(selection);
      } else {
        selection.Add(rows_.winner(), rows_.winner().at.row);
        rows_.Pop();
      }
    } while (rows_.HasRow() && selection.bytes() < chunk_bytes_);
    return selection.Gather(*work_);
  }

  void FoldKey(Selection& selection) {
    Cursor* kept = &rows_.winner();
    const Page* kept_page = kept->at.page.get();
    int64_t kept_row = kept->at.row;
    std::string_view key = kept->Key();
    PagePtr left_page;  // Keeps `kept_page` alive if its cursor may have moved on.
    while (true) {
      const uint64_t prefix = rows_.winner_prefix();
      const bool ends_page = rows_.EndsPage();
      if (ends_page && rows_.winner().at.page.get() == kept_page) left_page = kept->at.page;
      rows_.Pop();
      if (!rows_.HasRow() || (!ends_page && rows_.winner_prefix() != prefix)) break;
      Cursor& rival = rows_.winner();
      if (rival.Key() != key) break;
      if (!supersedes_(rival.at.page->rows, rival.at.row, kept_page->rows, kept_row)) {
        if (!rival.at.is_resident) selection.CountFolded(rival.row_bytes[rival.at.row]);
        continue;
      }
      if (!kept->at.is_resident) selection.CountFolded(kept_page->RowSizes()[kept_row]);
      kept = &rival;
      kept_page = rival.at.page.get();
      kept_row = rival.at.row;
      key = rival.Key();
      left_page = nullptr;
    }
    if (kept->at.page.get() == kept_page) {
      selection.Add(*kept, kept_row);
    } else {
      selection.Add(left_page, kept_row);
    }
  }

  std::shared_ptr<Workspace> work_;
  RunTournament rows_;
  Supersedes supersedes_;
  int64_t chunk_bytes_;
  Status failure_;
};

ColumnPtr NumbersOf(std::shared_ptr<arrow::DataType> type, int64_t rows, ByteBuffer& values) {
  return arrow::ArrayData::Make(std::move(type), rows, {nullptr, values.Finish()}, 0);
}

// The next rows of all shards. There must be one.
Result<Page> MergePage(Workspace& work, RunTournament& rows) {
  Selection selection(work.pool());
  selection.picks().RequireCopy();
  ByteBuffer row_bytes(work.pool());
  ByteBuffer shards(work.pool());
  ByteBuffer arrivals(work.pool());
  do {
    Cursor& cursor = rows.winner();
    selection.Add(cursor, cursor.at.row);
    row_bytes.AppendValue(cursor.row_bytes[cursor.at.row]);
    shards.AppendValue(rows.shard());
    arrivals.AppendValue(cursor.at.page->ArrivalOf(cursor.at.row));
    rows.Pop();
  } while ((rows.HasRow() || rows.StartNextShard()) && selection.bytes() < work.sizes().run);
  const int64_t count = selection.picks().rows();
  ARROW_ASSIGN_OR_RAISE(Chunk merged, selection.Gather(work));
  return Page{.rows = std::move(merged),
              .row_bytes = NumbersOf(arrow::uint32(), count, row_bytes),
              .shards = NumbersOf(arrow::uint32(), count, shards),
              .arrivals = NumbersOf(arrow::int64(), count, arrivals)};
}

}  // namespace

std::unique_ptr<ChunkStream> MergeShard(std::shared_ptr<Workspace> work, const Runs& runs,
                                        uint32_t shard, Supersedes supersedes,
                                        int64_t chunk_bytes) {
  return std::make_unique<ShardMerger>(std::move(work), runs, shard, std::move(supersedes),
                                       chunk_bytes);
}

Result<std::shared_ptr<Run>> MergeToDisk(const std::shared_ptr<Workspace>& work, const Runs& runs) {
  RunTournament rows(runs, {0, std::numeric_limits<uint32_t>::max()});
  auto merged = std::make_shared<SpilledRun>(work);
  while (true) {
    ARROW_RETURN_NOT_OK(rows.Resume());
    if (!rows.HasRow()) return std::make_shared<Run>(work, std::move(merged));
    ARROW_ASSIGN_OR_RAISE(const Page page, Guarded([&] { return MergePage(*work, rows); }));
    rows.Pause();
    ARROW_RETURN_NOT_OK(merged->Append(page));
  }
}

}  // namespace weir::spine
