#include "services/undo/inverse_edits.h"

#include <arrow/record_batch.h>

#include "base/profile.h"
#include "columns/row_codec.h"
#include "columns/string_column.h"
#include "scan/changes/change_feed.h"
#include "schema/type_conversion.h"
#include "write/routing/aligned_chunks.h"
#include "write/routing/stored_keys.h"

namespace weir::services {
namespace {

// Whether a row keeps its key when it moves, so that it may now be in any partition.
bool HasTableWideKeys(const hudi::TableConfig& config) {
  return config.rows_can_move() || (config.key.empty() && !config.partition.empty());
}

// The changes as versions: an insert for each row that came, and a delete for each that went. The
// payload is the data columns and then the partition.
Result<write::SortedInput> SortChanges(arrow::RecordBatchReader& changes,
                                       const write::RowEdits& edits) {
  const scan::Snapshot& snapshot = edits.snapshot();
  arrow::MemoryPool* pool = edits.context().pool();
  write::PlacedRows placed(edits.context(), snapshot.config);
  for (const auto& next : changes) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, next);
    if (batch->num_rows() == 0) continue;
    ARROW_ASSIGN_OR_RAISE(
        Chunk versions,
        write::BareVersions(snapshot, batch->GetColumnByName(schema::kRecordKeyColumn)->data(),
                            hudi::RowOp::kInsert, pool));
    const Strings kinds(*batch->column_data(0));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (scan::RemovesRow(kinds[row]))
        versions[hudi::kOpColumn]->GetMutableValues<hudi::RowOp>(1)[row] = hudi::RowOp::kDelete;
    }
    ARROW_ASSIGN_OR_RAISE(const auto rows,
                          schema::ConvertStored(*batch, snapshot.schema.data, pool));
    std::ranges::copy(rows->column_data(), std::back_inserter(versions));
    const ColumnPtr paths = batch->GetColumnByName(schema::kPartitionPathColumn)->data();
    versions.push_back(paths);
    hudi::RowPartitions places = write::PartitionsNamedBy(*paths, pool);
    if (HasTableWideKeys(snapshot.config)) {
      places.paths = {""};
      std::ranges::fill(places.path_of_row, 0);
    }
    ARROW_RETURN_NOT_OK(placed.Add(versions, places));
  }
  return placed.Finish();
}

// Rows of one chunk, by their encoded values.
using RowsByValues = std::multimap<std::string, int64_t>;

// Undoes the changes of one chunk, which has all of those of its keys.
class ChunkInverter {
 public:
  // `stored` is null if the stored rows are known to be as the changes left them. Otherwise their
  // payload is that of the changes and then the sequence number.
  ChunkInverter(write::RowEdits& edits, const Chunk& changes, write::AlignedChunks* stored)
      : edits_(edits),
        pool_(edits.context().pool()),
        changes_(changes),
        stored_(stored),
        payload_(static_cast<int64_t>(edits.snapshot().merge_rule().first_payload_column())),
        values_({changes.begin() + payload_, changes.end()}) {}

  // Returns a row of each key that has changed since.
  Result<std::vector<int64_t>> Run() {
    const Strings keys(*changes_[hudi::kKeyColumn]);
    std::vector<int64_t> conflicts;
    for (int64_t row = 0, end = 0; row < RowCount(changes_); row = end) {
      end = EndOfKey(keys, row, RowCount(changes_));
      RowsByValues came;
      RowsByValues went;
      Net(row, end, came, went);
      if ((!came.empty() || !went.empty()) && !Undo(keys[row], came, went))
        conflicts.push_back(row);
    }
    ARROW_RETURN_NOT_OK(Emit());
    return conflicts;
  }

 private:
  // For one kind of edit: the rows that it brings back, and those that it takes away.
  struct Batch {
    explicit Batch(arrow::MemoryPool* pool)
        : former(pool), keys(pool), partitions(pool), sequences(pool) {}

    void Add(std::string_view key, std::string_view partition, std::string_view sequence) {
      ++rows;
      keys.Append(key);
      partitions.Append(partition);
      sequences.Append(sequence);
    }

    Picks former;
    StringColumnBuilder keys;
    StringColumnBuilder partitions;
    StringColumnBuilder sequences;
    int64_t rows = 0;
  };

  void Net(int64_t begin, int64_t end, RowsByValues& came, RowsByValues& went) const {
    for (int64_t row = begin; row < end; ++row) {
      const bool is_gone = hudi::IsDelete(hudi::OpsOf(changes_)[row]);
      std::string bytes;
      values_.Append(row, bytes);
      RowsByValues& opposite = is_gone ? came : went;
      if (const auto twin = opposite.find(bytes); twin != opposite.end()) {
        opposite.erase(twin);
      } else {
        (is_gone ? went : came).emplace(std::move(bytes), row);
      }
    }
  }

  RowsByValues StoredRowsOf(std::string_view key) {
    RowsByValues rows;
    const std::optional<int64_t> first = stored_->Find(key);
    if (!first) return rows;
    const Chunk& all = stored_->others();
    if (!stored_values_) stored_values_.emplace(Chunk(all.begin() + payload_, all.end() - 1));
    const int64_t end = EndOfKey(Strings(*all[hudi::kKeyColumn]), *first, RowCount(all));
    for (int64_t row = *first; row < end; ++row) {
      std::string bytes;
      stored_values_->Append(row, bytes);
      rows.emplace(std::move(bytes), row);
    }
    return rows;
  }

  // Returns false, and does nothing, if the key's rows have changed since.
  bool Undo(std::string_view key, const RowsByValues& came, const RowsByValues& went) {
    std::vector<std::string_view> leaving(came.size());
    if (stored_ != nullptr) {
      RowsByValues now = StoredRowsOf(key);
      if (std::ranges::equal(std::views::keys(now), std::views::keys(went))) return true;
      for (size_t i = 0; const auto& [values, row] : came) {
        const auto own = now.find(values);
        if (own == now.end()) return false;
        leaving[i++] = Strings(*stored_->others().back())[own->second];
        now.erase(own);
      }
      if (went.size() > came.size() && !now.empty()) return false;
    }
    const Strings partitions(*changes_.back());
    auto former = went.begin();
    for (size_t i = 0; const auto& [values, row] : came) {
      const bool stays = former != went.end() && partitions[former->second] == partitions[row];
      (stays ? updates_ : deletes_).Add(key, partitions[row], leaving[i++]);
      if (stays) updates_.former.Add(0, (former++)->second);
    }
    for (; former != went.end(); ++former) {
      inserts_.Add(key, partitions[former->second], "");
      inserts_.former.Add(0, former->second);
    }
    return true;
  }

  Status Emit() {
    const Chunk payload(changes_.begin() + payload_, changes_.end() - 1);
    for (Batch* batch : {&deletes_, &updates_, &inserts_}) {
      if (batch->rows == 0) continue;
      const write::RowAddresses places{batch->keys.Finish(), batch->partitions.Finish(),
                                       batch->sequences.Finish()};
      if (batch == &deletes_) {
        ARROW_RETURN_NOT_OK(edits_.Delete(places));
        continue;
      }
      ARROW_ASSIGN_OR_RAISE(const Chunk former, Gather(std::array{&payload}, batch->former,
                                                       *edits_.context().executor, pool_));
      const auto rows =
          arrow::RecordBatch::Make(edits_.snapshot().schema.data, batch->rows, former);
      ARROW_RETURN_NOT_OK(batch == &updates_ ? edits_.Update(places, *rows, /*may_move=*/false)
                                             : edits_.InsertAt(places, *rows));
    }
    return Status::OK();
  }

  write::RowEdits& edits_;
  arrow::MemoryPool* pool_;
  const Chunk& changes_;
  write::AlignedChunks* stored_;
  int64_t payload_;
  RowEncoder values_;
  std::optional<RowEncoder> stored_values_;
  Batch deletes_{pool_};
  Batch updates_{pool_};
  Batch inserts_{pool_};
};

}  // namespace

Result<ChangedSince> MakeInverseEdits(arrow::RecordBatchReader& changes, bool may_have_changed,
                                      write::RowEdits& edits) {
  const Context& context = edits.context();
  const scan::Snapshot& snapshot = edits.snapshot();
  BeginStage(JobStage::kRead);
  edits.MarkAsUndo();
  ARROW_ASSIGN_OR_RAISE(const write::SortedInput sorted, SortChanges(changes, edits));
  ChangedSince changed;
  if (sorted.rows == 0) return changed;
  write::RowsOfKeys stored;
  if (may_have_changed || edits.is_by_copy()) {
    std::vector<std::string> columns = snapshot.schema.data->field_names();
    columns.insert(columns.end(), {schema::kPartitionPathColumn, schema::kSequenceColumn});
    const bool is_table_wide = HasTableWideKeys(snapshot.config);
    ARROW_ASSIGN_OR_RAISE(const auto searches,
                          write::ListSearches(context, snapshot, sorted, is_table_wide));
    ARROW_ASSIGN_OR_RAISE(
        stored, write::ReadRowsOfKeys(context, snapshot, *sorted.spine, searches, columns));
    edits.DependOn(write::KeysByPartition(sorted, is_table_wide), stored.groups);
  }

  const std::vector shards(sorted.shards.begin(), sorted.shards.end());
  const auto whole_keys = [&](const spine::Spine& spine, uint32_t shard) {
    return KeepKeysWhole(spine.ScanAll(shard, context.sizes().chunk), *context.executor,
                         context.pool());
  };
  Mutex mutex;  // Guards `changed`.
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(shards.size()));
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(shards.size(), lease.tasks(), [&](size_t i) {
    const write::InputShard& shard = shards[i].second;
    const auto own = whole_keys(*sorted.spine, shard.shard);
    const auto now =
        stored.rows ? whole_keys(*stored.rows, shard.shard) : std::make_unique<EmptyStream>();
    write::AlignedChunks aligned(*own, *now);
    return ForEachChunk(aligned, [&](const Chunk& chunk) {
      ARROW_ASSIGN_OR_RAISE(const auto conflicts,
                            ChunkInverter(edits, chunk, stored.rows ? &aligned : nullptr).Run());
      const MutexLock lock(mutex);
      changed.count += std::ssize(conflicts);
      for (const int64_t row : conflicts | std::views::take(ChangedSince::kMostListed)) {
        changed.first.emplace(Strings(*chunk.back())[row], Strings(*chunk[hudi::kKeyColumn])[row]);
        if (changed.first.size() > ChangedSince::kMostListed)
          changed.first.erase(std::prev(changed.first.end()));
      }
      return Status::OK();
    });
  }));
  return changed;
}

}  // namespace weir::services
