#include "statements/key_merge.h"

#include <arrow/record_batch.h>

#include "base/profile.h"
#include "columns/row_codec.h"
#include "columns/string_column.h"
#include "hudi/keys/record_key.h"
#include "schema/type_conversion.h"
#include "statements/actions.h"
#include "write/routing/aligned_chunks.h"
#include "write/routing/stored_keys.h"

namespace weir::statements {
namespace {

class KeyMerge {
 public:
  KeyMerge(const sql::StatementPlan& plan, write::RowEdits& edits, const MergeSinks& sinks)
      : plan_(plan),
        edits_(edits),
        sinks_(sinks),
        context_(edits.context()),
        snapshot_(edits.snapshot()),
        config_(snapshot_.config),
        pool_(context_.pool()),
        first_source_column_(snapshot_.merge_rule().first_payload_column()),
        null_keys_(/*supersedes=*/nullptr, context_.work) {}

  // Decides what the lookup settles of ON, and what must be read for the rest.
  bool Prepare() {
    const auto is_equated = [&](const std::string& path) {
      return plan_.equalities.contains(path) &&
             !arrow::is_floating(schema::TypeAtPath(*snapshot_.schema.data, path)->id());
    };
    if (plan_.pairs_have_subqueries || config_.key.empty() ||
        !std::ranges::all_of(config_.key, is_equated))
      return false;
    searches_all_ = !std::ranges::all_of(config_.partition, is_equated);
    paths_ = {config_.key.begin(), config_.key.end()};
    if (!searches_all_) paths_.insert(config_.partition.begin(), config_.partition.end());

    sql::Exprs rest = plan_.on;
    for (const std::string& path : paths_) {
      if (IsSpelledOut(path)) std::erase(rest, plan_.equalities.at(path).condition);
    }
    std::set<sql::ColumnId> used;
    if (!rest.empty()) AddColumnsOf(*(rest_of_on_ = sql::Conjunction(rest)), used);
    sql::AddColumnsOf(plan_.matched.actions, used);
    for (const auto& [id, name] : plan_.table_columns) {
      if (used.contains(id) && std::ranges::count(plan_.address, id) == 0) needed_[id] = name;
    }
    return true;
  }

  bool TakeSource(const std::function<void(const query::Push&)>& run_source) {
    hudi::TableConfig placement = config_;
    if (searches_all_) placement.buckets.reset();
    write::PlacedRows placed(context_, placement);
    bool can_spell = true;
    run_source([&](const Chunk& rows) { can_spell = can_spell && Place(rows, placed); });
    if (can_spell) source_ = OrThrow(placed.Finish());
    return can_spell;
  }

  Status Run() {
    BeginStage(JobStage::kLookup);
    ARROW_ASSIGN_OR_RAISE(searches_, write::ListSearches(context_, snapshot_, source_,
                                                         searches_all_, plan_.table_filter));
    ARROW_ASSIGN_OR_RAISE(const bool lookup_suffices, DoesLookupSuffice());
    ARROW_RETURN_NOT_OK(lookup_suffices ? PairFromLookup() : PairFromRows());
    edits_.DependOn(write::KeysByPartition(source_, searches_all_), std::move(groups_));

    ARROW_ASSIGN_OR_RAISE(const auto null_keys, null_keys_.Finish());
    std::vector<spine::RowSet> unsearched = {{null_keys, 0}};
    std::set<uint32_t> searched;
    for (const write::ShardSearch& search : searches_) searched.insert(search.shard);
    for (const auto& [destination, shard] : source_.shards) {
      if (!searched.contains(shard.shard)) unsearched.push_back({source_.spine, shard.shard});
    }
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(unsearched.size()));
    return context_.executor->ParallelFor(unsearched.size(), lease.tasks(), [&](size_t i) {
      const auto& [spine, shard] = unsearched[i];
      return ForEachChunk(*spine->ScanAll(shard, context_.sizes().chunk), [&](const Chunk& rows) {
        sinks_.unmatched_sources(SourceColumns(rows), RowCount(rows));
        return Status::OK();
      });
    });
  }

 private:
  // Whether two rows with one key text, in one folder, have the same value there.
  bool IsSpelledOut(const std::string& path) const {
    const auto type = schema::TypeAtPath(*snapshot_.schema.data, path);
    if (type->id() == arrow::Type::TIMESTAMP && config_.timestamps_are_text) return false;
    if (std::ranges::count(config_.key, path) > 0) return true;
    const size_t column = std::ranges::find(config_.partition, path) - config_.partition.begin();
    return column < config_.first_derived_partition && config_.TimeFoldersOf(column) == nullptr &&
           (config_.url_encode_partitions || config_.partition.size() == 1);
  }

  sql::ColumnMap SourceColumns(const Chunk& versions) const {
    return plan_.source.OutputsById(std::span(versions).subspan(first_source_column_));
  }

  Chunk AsVersions(const ColumnPtr& keys, const Chunk& rows, const Picks& picks) const {
    Chunk versions = OrThrow(write::BareVersions(snapshot_, keys, hudi::RowOp::kUpsert, pool_));
    for (const ColumnPtr& column : rows) versions.push_back(sql::PickRows(column, picks, pool_));
    return versions;
  }

  bool Place(const Chunk& rows, write::PlacedRows& placed) {
    const sql::ColumnMap columns = plan_.source.OutputsById(rows);
    sql::Evaluator evaluator(plan_.source.sql, columns, RowCount(rows), pool_);
    Chunk values;
    arrow::FieldVector fields;
    for (const std::string& path : paths_) {
      fields.push_back(arrow::field(path, schema::TypeAtPath(*snapshot_.schema.data, path)));
      // A value that fails may be of a row that the rest of ON leaves out.
      const Result<ColumnPtr> value = Guarded([&] {
        return schema::ConvertInput(evaluator.EvaluateWhole(*plan_.equalities.at(path).value),
                                    *fields.back(), pool_);
      });
      if (value.status().IsOutOfMemory()) OrThrow(value.status());
      if (!value.ok()) return false;
      values.push_back(*value);
    }
    Picks whole(pool_);
    const RowEncoder encoder(values);
    for (int64_t row = 0; row < RowCount(rows); ++row) {
      if (!encoder.HasNull(row)) whole.Add(0, row);
    }
    if (const Picks others = OtherRows(whole, RowCount(rows), pool_); others.rows() > 0) {
      StringColumnBuilder no_keys(pool_);
      for (int64_t row = 0; row < others.rows(); ++row) no_keys.Append("");
      OrThrow(null_keys_.Add(0, AsVersions(no_keys.Finish(), rows, others)));
    }
    if (whole.rows() == 0) return true;

    for (ColumnPtr& value : values) value = sql::PickRows(value, whole, pool_);
    const auto batch = arrow::RecordBatch::Make(arrow::schema(fields), whole.rows(), values);
    const Result<ColumnPtr> keys = hudi::MakeRecordKeys(config_, *batch, pool_);
    const Result<hudi::RowPartitions> partitions =
        searches_all_ ? hudi::RowPartitions{{""}, MakePoolVector<uint32_t>(pool_, whole.rows())}
                      : hudi::MakePartitionPaths(config_, *batch, pool_);
    if (FailedRow(keys.status() & partitions.status())) return false;
    OrThrow(keys.status() & partitions.status());
    // An empty text shares its folder with null.
    if (std::ranges::any_of(partitions->paths, [](const std::string& path) {
          return path.find(hudi::kDefaultPartition) != std::string::npos;
        }))
      return false;
    OrThrow(placed.Add(AsVersions(*keys, rows, whole), *partitions));
    return true;
  }

  // A lookup gives the ordering values of a stored row, for one source row of each key.
  Result<bool> DoesLookupSuffice() const {
    if (edits_.is_by_copy()) return false;
    for (const auto& [id, name] : needed_) {
      if (std::ranges::count(config_.ordering, name) == 0) return false;
    }
    std::atomic<bool> repeats = false;
    ARROW_RETURN_NOT_OK(context_.executor->ParallelFor(searches_.size(), [&](size_t i) {
      ARROW_ASSIGN_OR_RAISE(const bool own, source_.spine->RepeatsKey(searches_[i].shard));
      if (own) repeats = true;
      return Status::OK();
    }));
    return !repeats;
  }

  // Passes on the pairs that meet the rest of ON, and notes their source rows. `columns` are the
  // table's, with a row for each of the picked source rows.
  void Pair(const Chunk& source, const Picks& partners, sql::ColumnMap columns,
            std::vector<bool>& is_matched) const {
    for (const auto& [id, column] : SourceColumns(source))
      columns[id] = sql::PickRows(column, partners, pool_);
    Picks passing(pool_);
    if (rest_of_on_ == nullptr) {
      passing.Add(0, 0, partners.rows());
    } else {
      sql::Evaluator(plan_.source.sql, columns, partners.rows(), pool_)
          .Select(*rest_of_on_, passing);
    }
    if (passing.rows() == 0) return;
    auto source_rows = MakePoolVector<uint32_t>(pool_);
    for (const Pick& range : partners.ranges()) {
      for (uint32_t row = range.row; row < range.row + range.count; ++row)
        source_rows.push_back(row);
    }
    for (const Pick& range : passing.ranges()) {
      for (uint32_t pair = range.row; pair < range.row + range.count; ++pair)
        is_matched[source_rows[pair]] = true;
    }
    for (auto& [id, column] : columns) column = sql::PickRows(column, passing, pool_);
    sinks_.pairs(columns, passing.rows());
  }

  void PassUnmatched(const Chunk& source, const std::vector<bool>& is_matched) const {
    Picks alone(pool_);
    for (int64_t row = 0; row < RowCount(source); ++row) {
      if (!is_matched[row]) alone.Add(0, row);
    }
    if (alone.rows() == 0 || plan_.not_matched.actions.empty()) return;
    sql::ColumnMap columns = SourceColumns(source);
    for (auto& [id, column] : columns) column = sql::PickRows(column, alone, pool_);
    sinks_.unmatched_sources(columns, alone.rows());
  }

  // Takes a chunk's worth of pairs from the front of `states`.
  Status PairSomeFound(const write::ShardSearch& search, const Chunk& source,
                       const index::KeyStates& found, std::span<const index::KeyState>& states,
                       std::vector<bool>& is_matched) const {
    const int64_t most_pairs =
        std::max<int64_t>(1, RowCount(source) * context_.sizes().chunk /
                                 (BufferBytes(source) + (RowCount(source) * kRowOverheadBytes)));
    Picks partners(pool_);
    Picks stored(pool_);
    StringColumnBuilder partitions(pool_);
    for (; !states.empty() && partners.rows() < most_pairs; states = states.subspan(1)) {
      const index::KeyState& state = states[0];
      if (!state.live) continue;
      if (state.has_copies) return write::MetCopies();
      partners.Add(0, state.key);
      stored.Add(state.top_chunk, state.top_row);
      partitions.Append(search.slices[state.slice].group.partition);
    }
    if (partners.rows() == 0) return Status::OK();
    sql::ColumnMap columns = {
        {plan_.address[0], sql::PickRows(source[hudi::kKeyColumn], partners, pool_)},
        {plan_.address[1], partitions.Finish()}};
    for (const auto& [id, name] : needed_) {
      const size_t column = hudi::kFirstOrderingColumn +
                            (std::ranges::find(config_.ordering, name) - config_.ordering.begin());
      std::vector<const arrow::ArrayData*> sources;
      sources.reserve(found.versions.size());
      for (const Chunk& versions : found.versions) sources.push_back(versions[column].get());
      ARROW_ASSIGN_OR_RAISE(columns[id], GatherColumn(sources, stored, pool_));
    }
    Pair(source, partners, std::move(columns), is_matched);
    return Status::OK();
  }

  Status PairFromLookup() {
    Mutex mutex;  // Guards `groups_`.
    const auto pair = [&](size_t number, const Chunk& source, const index::KeyStates& found) {
      const write::ShardSearch& search = searches_[number];
      std::vector<bool> has_keys(search.slices.size());
      for (const index::KeyState& state : found.states) has_keys[state.slice] = true;
      {
        const MutexLock lock(mutex);
        for (size_t i = 0; i < has_keys.size(); ++i) {
          if (has_keys[i]) groups_.insert(search.slices[i].group);
        }
      }
      std::vector<bool> is_matched(RowCount(source));
      for (std::span<const index::KeyState> states = found.states; !states.empty();)
        ARROW_RETURN_NOT_OK(PairSomeFound(search, source, found, states, is_matched));
      PassUnmatched(source, is_matched);
      return Status::OK();
    };
    return write::RunSearches(context_, snapshot_, *source_.spine, searches_, pair);
  }

  // `ids` are those of the payload of the stored rows.
  void PairAligned(const Chunk& source, write::AlignedChunks& aligned,
                   const std::vector<sql::ColumnId>& ids) const {
    std::vector<bool> is_matched(RowCount(source));
    const Chunk& stored = aligned.others();
    Picks partners(pool_);
    Picks copies(pool_);
    int64_t bytes = 0;
    const auto flush = [&] {
      sql::ColumnMap columns;
      for (size_t i = first_source_column_; const sql::ColumnId id : ids)
        columns[id] = sql::PickRows(stored[i++], copies, pool_);
      Pair(source, partners, std::move(columns), is_matched);
      partners = Picks(pool_);
      copies = Picks(pool_);
      bytes = 0;
    };
    const ColumnPtr source_bytes = OrThrow(RowBytes(source, pool_));
    const Strings keys(*source[hudi::kKeyColumn]);
    for (int64_t row = 0; row < RowCount(source); ++row) {
      const std::optional<int64_t> first = aligned.Find(keys[row]);
      if (!first) continue;
      const int64_t end = EndOfKey(Strings(*stored[hudi::kKeyColumn]), *first, RowCount(stored));
      for (int64_t copy = *first; copy < end; ++copy) {
        partners.Add(0, row);
        copies.Add(0, copy);
        bytes += source_bytes->GetValues<uint32_t>(1)[row] + kRowOverheadBytes;
        for (const ColumnPtr& column : stored) bytes += RangeBytes(*column, copy, copy + 1);
        if (bytes >= context_.sizes().chunk) flush();
      }
    }
    if (partners.rows() > 0) flush();
    PassUnmatched(source, is_matched);
  }

  Status PairFromRows() {
    if (searches_.empty()) return Status::OK();
    std::vector<sql::ColumnId> ids = plan_.address;
    std::ranges::copy(std::views::keys(needed_), std::back_inserter(ids));
    std::vector<std::string> names;
    names.reserve(ids.size());
    for (const sql::ColumnId id : ids) names.push_back(plan_.table_columns.at(id));
    ARROW_ASSIGN_OR_RAISE(
        write::RowsOfKeys stored,
        write::ReadRowsOfKeys(context_, snapshot_, *source_.spine, searches_, names));
    groups_ = std::move(stored.groups);
    const int64_t chunk_bytes = context_.sizes().chunk;
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(searches_.size()));
    return context_.executor->ParallelFor(searches_.size(), lease.tasks(), [&](size_t i) {
      const uint32_t shard = searches_[i].shard;
      const auto rows = source_.spine->ScanAll(shard, chunk_bytes);
      const auto partners =
          KeepKeysWhole(stored.rows->ScanAll(shard, chunk_bytes), *context_.executor, pool_);
      write::AlignedChunks aligned(*rows, *partners);
      return ForEachChunk(aligned, [&](const Chunk& source) {
        PairAligned(source, aligned, ids);
        return Status::OK();
      });
    });
  }

  const sql::StatementPlan& plan_;
  write::RowEdits& edits_;
  const MergeSinks& sinks_;
  const Context& context_;
  const scan::Snapshot& snapshot_;
  const hudi::TableConfig& config_;
  arrow::MemoryPool* pool_;
  size_t first_source_column_;  // In versions, be they the source's or stored ones.

  bool searches_all_ = false;     // ON does not say in which partition a row's partner is.
  std::set<std::string> paths_;   // Of the values that give a source row its key and partition.
  sql::ExprPtr rest_of_on_;       // Null if the lookup settles all.
  sql::Predicate::Names needed_;  // The table's columns that a pair needs beside its address.

  write::SortedInput source_;
  spine::BatchedInserts null_keys_;  // Source rows that can match nothing.
  std::vector<write::ShardSearch> searches_;
  std::set<hudi::FileGroupId> groups_;
};

}  // namespace

bool MergeByKey(const sql::StatementPlan& plan, write::RowEdits& edits,
                const std::function<void(const query::Push&)>& run_source,
                const MergeSinks& sinks) {
  KeyMerge merge(plan, edits, sinks);
  if (!merge.Prepare() || !merge.TakeSource(run_source)) return false;
  OrThrow(merge.Run());
  return true;
}

}  // namespace weir::statements
