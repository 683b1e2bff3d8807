#include "write/edit/row_edits.h"

#include <arrow/record_batch.h>

#include "adopt/open_questions.h"
#include "hudi/keys/record_key.h"
#include "scan/partition_filter.h"
#include "write/intake/conform.h"
#include "write/intake/row_checks.h"

namespace weir::write {
namespace {

hudi::RowPartitions PartitionsOfRows(const hudi::RowPartitions& all, const Picks& rows,
                                     arrow::MemoryPool* pool) {
  hudi::RowPartitions some{all.paths, MakePoolVector<uint32_t>(pool)};
  for (const Pick& range : rows.ranges()) {
    const auto first = all.path_of_row.begin() + range.row;
    some.path_of_row.insert(some.path_of_row.end(), first, first + range.count);
  }
  return some;
}

Status InEditedRow(const Status& status) {
  return FailedRow(status) ? InvalidInput("a row cannot be written: ", status.message()) : status;
}

}  // namespace

RowEdits::RowEdits(const Context& context, const scan::Snapshot& snapshot, Operation operation,
                   Edits kind)
    : context_(context),
      snapshot_(snapshot),
      kind_(kind),
      has_payload_(operation != Operation::kDelete),
      expected_(ExpectInput(snapshot.config, *snapshot.schema.data, Operation::kUpsert)),
      automatic_keys_(context),
      versions_(context, snapshot.config) {
  expected_.note_absent = [](const std::string&) {};
  const hudi::TableConfig& config = snapshot.config;
  if (has_payload_ && !config.key.empty() &&
      (config.rows_can_move() || adopt::MayHaveGlobalIndex(config)))
    crossings_.emplace(hudi::MergeRule(0), context.work);
}

Result<Chunk> RowEdits::ToVersions(const arrow::RecordBatch& given,
                                   std::shared_ptr<arrow::RecordBatch>& rows) const {
  WEIR_ASSERT(has_payload_);
  const hudi::TableConfig& config = snapshot_.config;
  arrow::MemoryPool* pool = context_.pool();
  ARROW_ASSIGN_OR_RAISE(rows, Conform(given, config, expected_, /*is_partial=*/false, pool));
  Chunk versions(hudi::kFirstOrderingColumn);
  ARROW_ASSIGN_OR_RAISE(versions[hudi::kOpColumn], hudi::OpsFromDeleteFlags(*rows, pool));
  if (std::ranges::any_of(std::span(hudi::OpsOf(versions), rows->num_rows()), hudi::IsDelete)) {
    return RowError(0, Concat("its ", schema::kIsDeletedColumn,
                              " is true, which would make it a delete; delete the row instead"));
  }
  for (const std::string& path : config.ordering) {
    ARROW_ASSIGN_OR_RAISE(versions.emplace_back(), schema::ColumnAtPath(*rows, path, pool));
  }
  ARROW_RETURN_NOT_OK(CheckOrdering(config, versions));
  for (int i = 0; i < snapshot_.schema.data->num_fields(); ++i)
    versions.push_back(rows->column_data(i));
  return versions;
}

Status RowEdits::Add(Chunk versions, hudi::RowOp op, const ColumnPtr& keys,
                     const hudi::RowPartitions& partitions, const ColumnPtr& sequences) {
  arrow::MemoryPool* pool = context_.pool();
  versions[hudi::kKeyColumn] = keys;
  ARROW_ASSIGN_OR_RAISE(versions[hudi::kOpColumn], hudi::MakeOps(op, keys->length, pool));
  if (op != hudi::RowOp::kDelete)
    ARROW_RETURN_NOT_OK(CheckRowSizes(context_, snapshot_.merge_rule(), versions));
  if (crossings_ && op != hudi::RowOp::kUpdate) {
    ARROW_ASSIGN_OR_RAISE(const Chunk bare, BareVersions(snapshot_, keys, op, pool));
    ARROW_RETURN_NOT_OK(crossings_->Add(0, bare));
  }
  if (is_by_copy() && sequences != nullptr) {
    versions.push_back(sequences);
  } else if (is_by_copy()) {
    ARROW_RETURN_NOT_OK(AppendNullColumns({arrow::field("", arrow::utf8())}, versions, pool));
  }
  return versions_.Add(versions, partitions);
}

Status RowEdits::Remove(const RowAddresses& stored) {
  arrow::MemoryPool* pool = context_.pool();
  ARROW_ASSIGN_OR_RAISE(Chunk versions,
                        BareVersions(snapshot_, stored.keys, hudi::RowOp::kDelete, pool));
  if (has_payload_)
    ARROW_RETURN_NOT_OK(AppendNullColumns(snapshot_.schema.data->fields(), versions, pool));
  return Add(std::move(versions), hudi::RowOp::kDelete, stored.keys,
             PartitionsNamedBy(*stored.partitions, pool), stored.sequences);
}

Status RowEdits::Delete(const RowAddresses& stored) {
  deleted_ += stored.keys->length;
  return Remove(stored);
}

Status RowEdits::Update(const RowAddresses& stored, const arrow::RecordBatch& rows, bool may_move) {
  const hudi::TableConfig& config = snapshot_.config;
  arrow::MemoryPool* pool = context_.pool();
  updated_ += rows.num_rows();
  std::shared_ptr<arrow::RecordBatch> whole;
  Chunk versions;
  ARROW_RETURN_NOT_OK(InEditedRow(ToVersions(rows, whole).Value(&versions)));
  if (!may_move) {
    return Add(std::move(versions), hudi::RowOp::kUpdate, stored.keys,
               PartitionsNamedBy(*stored.partitions, pool), stored.sequences);
  }
  const Result<ColumnPtr> keys =
      config.key.empty() ? stored.keys : hudi::MakeRecordKeys(config, *whole, pool);
  const Result<hudi::RowPartitions> partitions = hudi::MakePartitionPaths(config, *whole, pool);
  ARROW_RETURN_NOT_OK(InEditedRow(keys.status() & partitions.status()));

  Picks staying(pool);
  Picks moving(pool);
  const Strings new_keys(**keys);
  const Strings old_keys(*stored.keys);
  const Strings old_paths(*stored.partitions);
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const bool stays = new_keys[row] == old_keys[row] &&
                       partitions->paths[partitions->path_of_row[row]] == old_paths[row];
    (stays ? staying : moving).Add(0, row);
  }
  versions[hudi::kKeyColumn] = *keys;
  const Chunk addresses = {stored.keys, stored.partitions,
                           is_by_copy() ? stored.sequences : stored.keys};
  for (const Picks* picks : {&staying, &moving}) {
    if (picks->rows() == 0) continue;
    ARROW_ASSIGN_OR_RAISE(const Chunk some, Gather(std::array<const Chunk*, 1>{&versions}, *picks,
                                                   *context_.executor, pool));
    ARROW_ASSIGN_OR_RAISE(const Chunk old,
                          Gather(std::array{&addresses}, *picks, *context_.executor, pool));
    const bool moves = picks == &moving;
    if (moves) ARROW_RETURN_NOT_OK(Remove({old[0], old[1], old[2]}));
    ARROW_RETURN_NOT_OK(Add(some, moves ? hudi::RowOp::kInsert : hudi::RowOp::kUpdate,
                            some[hudi::kKeyColumn], PartitionsOfRows(*partitions, *picks, pool),
                            moves ? nullptr : old[2]));
  }
  return Status::OK();
}

Status RowEdits::Insert(const arrow::RecordBatch& rows) {
  const hudi::TableConfig& config = snapshot_.config;
  inserted_ += rows.num_rows();
  return InEditedRow([&] {
    std::shared_ptr<arrow::RecordBatch> whole;
    ARROW_ASSIGN_OR_RAISE(Chunk versions, ToVersions(rows, whole));
    ARROW_ASSIGN_OR_RAISE(const ColumnPtr keys,
                          config.key.empty()
                              ? automatic_keys_.Next(rows.num_rows())
                              : hudi::MakeRecordKeys(config, *whole, context_.pool()));
    ARROW_ASSIGN_OR_RAISE(const hudi::RowPartitions partitions,
                          hudi::MakePartitionPaths(config, *whole, context_.pool()));
    return Add(std::move(versions), hudi::RowOp::kInsert, keys, partitions, nullptr);
  }());
}

Status RowEdits::InsertAt(const RowAddresses& former, const arrow::RecordBatch& rows) {
  inserted_ += rows.num_rows();
  std::shared_ptr<arrow::RecordBatch> whole;
  Chunk versions;
  ARROW_RETURN_NOT_OK(InEditedRow(ToVersions(rows, whole).Value(&versions)));
  return Add(std::move(versions), hudi::RowOp::kInsert, former.keys,
             PartitionsNamedBy(*former.partitions, context_.pool()), nullptr);
}

void RowEdits::DependOn(sql::Predicate filter) {
  const MutexLock lock(mutex_);
  filters_.push_back(std::move(filter));
}

void RowEdits::DependOn(decltype(txn::Footprint::keys_in) keys_in,
                        std::set<hudi::FileGroupId> groups) {
  const MutexLock lock(mutex_);
  WEIR_ASSERT(!keys_read_.keys_in);
  keys_read_ = {.groups = std::move(groups), .keys_in = std::move(keys_in)};
}

Result<SortedInput> RowEdits::Finish() {
  ARROW_ASSIGN_OR_RAISE(SortedInput input, versions_.Finish());
  input.columns = snapshot_.schema.data;
  input.edits = kind_;
  input.is_undo = is_undo_;
  return input;
}

Result<spine::RowSet> RowEdits::FinishCrossings() {
  spine::RowSet rows;
  if (crossings_) ARROW_RETURN_NOT_OK(crossings_->Finish().Value(&rows.spine));
  return rows;
}

void RowEdits::AddDependencies(txn::Footprint& footprint) const {
  const MutexLock lock(mutex_);
  footprint.groups.insert(keys_read_.groups.begin(), keys_read_.groups.end());
  footprint.WatchKeys(keys_read_.keys_in);
  for (const sql::Predicate& filter : filters_) {
    footprint.Claim(
        [partitions = std::make_shared<scan::PartitionFilter>(snapshot_, filter)](
            const hudi::FileGroupId& group) { return partitions->Admits(group.partition); });
  }
}

void RowEdits::Count(WriteResult& result) const {
  result.inserted = inserted_;
  result.updated = updated_;
  result.deleted = deleted_;
  result.input_rows = count();
  result.skipped = 0;
}

}  // namespace weir::write
