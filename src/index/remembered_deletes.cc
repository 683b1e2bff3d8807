#include "index/remembered_deletes.h"

#include "base/text.h"
#include "columns/row_codec.h"
#include "spine/weighted/cursors.h"
#include "state/delete_entry.h"

namespace weir::index {
namespace {

// Values compare alike as long as this is the same. An int may become a long.
std::string DescribeOrdering(const scan::Snapshot& snapshot) {
  std::vector<std::string> columns;
  for (const std::string& path : snapshot.config.ordering) {
    const std::shared_ptr<arrow::DataType> type = schema::TypeAtPath(*snapshot.schema.data, path);
    const auto* decimal = dynamic_cast<const arrow::DecimalType*>(type.get());
    columns.push_back(Concat(path, ":", type ? static_cast<int>(ValueKindOf(*type)) : -1, ":",
                             decimal ? decimal->scale() : 0));
  }
  return Join(columns, ",");
}

struct HashedRow {
  SaltedHash key;
  uint32_t row;
  // The last generations of a delete that makes the row late, and of one that is forgotten.
  int64_t deleted = -1;
  int64_t forgotten = -1;

  // As runs sort, which is by unsigned bytes.
  std::string_view bytes() const { return {key.data(), key.size()}; }
};

}  // namespace

RememberedDeletes::RememberedDeletes(const Context& context, const scan::Snapshot& snapshot,
                                     state::FoundManifest found)
    : context_(context),
      snapshot_(snapshot),
      manifest_(std::move(found.manifest).value_or(state::DeleteManifest())),
      now_(std::chrono::floor<std::chrono::seconds>(context.clock->Now())
               .time_since_epoch()
               .count()) {
  if (snapshot.config.ordering.empty()) return;
  if (manifest_.salt.empty()) manifest_.salt = context.random->NextUuid().substr(19);
  const std::string ordering = DescribeOrdering(snapshot);
  std::erase_if(manifest_.runs, [&](const state::DeleteRun& run) {
    return run.until <= now_ || manifest_.ordering != ordering;
  });
  manifest_.ordering = ordering;
  for (const state::DeleteRun& run : manifest_.runs) newest_ = std::max(newest_, run.newest);
  if (!manifest_.runs.empty() && !snapshot.config.rows_can_move())
    overwritten_ = std::move(found.overwritten);
}

Result<RememberedDeletes> RememberedDeletes::Load(const Context& context,
                                                  const scan::Snapshot& snapshot) {
  state::FoundManifest found;
  if (!snapshot.config.ordering.empty()) {
    ARROW_ASSIGN_OR_RAISE(found,
                          state::FindDeleteManifest(context, snapshot.config, snapshot.timeline));
  }
  return RememberedDeletes(context, snapshot, std::move(found));
}

std::string RememberedDeletes::ScopeOf(const std::string& partition) const {
  return snapshot_.config.rows_can_move() ? "" : partition;
}

Status RememberedDeletes::KeepLate(const std::string& partition, const Chunk& versions,
                                   PoolVector<uint32_t>& rows) const {
  if (overwritten_.contains(partition)) rows.clear();
  const Chunk columns = OrderingOf(versions, snapshot_.merge_rule());
  const RowEncoder encoder(columns);
  std::string ordering;
  const auto encode = [&](uint32_t row) -> std::string_view {
    ordering.clear();
    encoder.Append(row, ordering);
    return ordering;
  };
  const Strings keys(*versions[hudi::kKeyColumn]);
  auto hashed = MakePoolVector<HashedRow>(context_.pool());
  for (const uint32_t row : rows) {
    if (encode(row) < newest_) hashed.push_back({HashWithSalt(manifest_.salt, keys[row]), row});
  }
  rows.clear();
  if (hashed.empty()) return Status::OK();
  std::ranges::sort(hashed, {}, &HashedRow::bytes);

  int64_t forgotten = -1;  // The last generation that an overwrite has forgotten.
  const auto search = [&](const state::DeleteScope& scope, bool for_patterns) {
    spine::Runs runs;
    for (const state::DeleteRun& run : manifest_.runs) {
      if (run.has_patterns || !for_patterns) runs.push_back(run.Open(context_));
    }
    if (runs.empty()) return;
    spine::Probe probe(runs);
    if (!for_patterns) {
      for (probe.Seek(scope.IndexKey(state::kOverwriteMark), state::kDeleteIndexBytes);
           probe.Next();)
        forgotten = std::max(forgotten, state::DeleteEntry(probe.rest()).generation);
    }
    for (HashedRow& each : hashed) {
      for (probe.Seek(scope.IndexKey(each.key), state::kDeleteIndexBytes); probe.Next();) {
        const state::DeleteEntry entry(probe.rest());
        if (entry.ordering.empty()) {
          each.forgotten = std::max(each.forgotten, entry.generation);
        } else if (entry.until > now_ && entry.ordering > encode(each.row) &&
                   entry.Covers(manifest_.salt, partition)) {
          each.deleted = std::max(each.deleted, entry.generation);
        }
      }
    }
  };
  ARROW_RETURN_NOT_OK(state::InDeleteRun(Guarded([&] {
    search(state::DeleteScope(manifest_.salt, ScopeOf(partition)), /*for_patterns=*/false);
    search(state::DeleteScope::OfPatterns(), /*for_patterns=*/true);
    return Status::OK();
  })));
  for (const HashedRow& each : hashed) {
    if (each.deleted > std::max(forgotten, each.forgotten)) rows.push_back(each.row);
  }
  std::ranges::sort(rows);
  return Status::OK();
}

Result<bool> RememberedDeletes::HasLateRow(const std::string& partition,
                                           const spine::RowSet& rows) const {
  const std::unique_ptr<ChunkStream> chunks = rows.Scan(context_.sizes().lookup);
  auto late = MakePoolVector<uint32_t>(context_.pool());
  while (late.empty()) {
    ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, chunks->Next());
    if (!chunk) return false;
    for (uint32_t row = 0; row < RowCount(*chunk); ++row) {
      if (!hudi::IsDelete(hudi::OpsOf(*chunk)[row])) late.push_back(row);
    }
    ARROW_RETURN_NOT_OK(KeepLate(partition, *chunk, late));
  }
  return true;
}

bool HasOrderingInKey(const hudi::TableConfig& config) {
  return !config.ordering.empty() && std::ranges::all_of(config.ordering, [&](const auto& path) {
    return std::ranges::count(config.key, path) > 0;
  });
}

Chunk OrderingOf(const Chunk& versions, hudi::MergeRule rule) {
  return {versions.begin() + hudi::kFirstOrderingColumn,
          versions.begin() + static_cast<int64_t>(rule.first_payload_column())};
}

Result<PoolVector<RowHistory>> FindHistories(const Context& context, const Chunk& incoming,
                                             const KeyStates& found,
                                             hudi::KeyCursor& unordered_deletes,
                                             const RememberedDeletes* remembered,
                                             const std::string& partition) {
  auto histories = MakePoolVector<RowHistory>(context.pool(), RowCount(incoming));
  const Strings keys(*incoming[hudi::kKeyColumn]);
  for (uint32_t row = 0; row < histories.size(); ++row) {
    ARROW_ASSIGN_OR_RAISE(histories[row].follows_erase, unordered_deletes.Has(keys[row]));
  }
  if (remembered == nullptr) return histories;
  auto inserts = MakePoolVector<uint32_t>(context.pool());
  auto state = found.states.begin();
  for (uint32_t row = 0; row < histories.size(); ++row) {
    bool is_live = false;
    for (; state != found.states.end() && state->key == row; ++state) is_live |= state->live;
    if (!hudi::IsDelete(hudi::OpsOf(incoming)[row]) && (!is_live || histories[row].follows_erase))
      inserts.push_back(row);
  }
  WEIR_ASSERT(state == found.states.end());
  ARROW_RETURN_NOT_OK(remembered->KeepLate(partition, incoming, inserts));
  for (const uint32_t row : inserts) histories[row].is_late = true;
  return histories;
}

}  // namespace weir::index
