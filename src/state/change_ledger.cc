#include "state/change_ledger.h"

#include "base/hash.h"
#include "columns/string_column.h"
#include "schema/table_schema.h"
#include "spine/spine.h"

namespace weir::state {

arrow::DataTypeVector OrderingTypesOf(const hudi::TableConfig& config,
                                      const arrow::Schema& columns) {
  arrow::DataTypeVector types;
  for (const std::string& path : config.ordering)
    types.push_back(schema::TypeAtPath(columns, path));
  return types;
}

Ledger LedgerOfChanges(const Context& context, const hudi::TableConfig& config,
                       const arrow::Schema& columns) {
  return {context, OrderingTypesOf(config, columns), {arrow::int64(), arrow::utf8()}};
}

LedgerRuns UnexpiredRuns(LedgerRuns runs, int64_t now_ms) {
  std::erase_if(runs, [&](const LedgerRun& run) { return run.needed_until <= now_ms; });
  return runs;
}

ColumnPtr HashedChanges::HashesOf(const arrow::ArrayData& keys, arrow::MemoryPool* pool) const {
  StringColumnBuilder hashes(pool);
  const Strings texts(keys);
  for (int64_t row = 0; row < keys.length; ++row) {
    const SaltedHash hash = HashWithSalt(salt, texts[row]);
    hashes.Append(arrow::HexEncode(std::string_view(hash.data(), hash.size())));
  }
  return hashes.Finish();
}

Status HashedChanges::Add(const Context& context, const hudi::TableConfig& config,
                          const arrow::Schema& columns, const LedgerRuns& plain,
                          int64_t generation) {
  const int64_t now_ms = context.clock->Now().time_since_epoch().count();
  runs = UnexpiredRuns(std::move(runs), now_ms);
  const LedgerRuns fresh = UnexpiredRuns(plain, now_ms);
  if (fresh.empty()) return Status::OK();
  if (runs.empty()) salt = context.random->NextUuid();

  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
  const Ledger ledger = LedgerOfChanges(context, config, columns);
  spine::Spine by_hash(nullptr, context.work);
  ARROW_RETURN_NOT_OK(
      by_hash.InsertAll(*MapChunks(ledger.Read(fresh), [&](Chunk versions) -> Result<Chunk> {
        versions[hudi::kKeyColumn] = HashesOf(*versions[hudi::kKeyColumn], context.pool());
        return versions;
      })));
  const int64_t until_ms = std::ranges::max(fresh, {}, &LedgerRun::needed_until).needed_until;
  const auto keeps = [&](const Chunk& versions, int64_t row) {
    return RememberedUntil(versions, row) > now_ms;
  };
  return ledger
      .Add(runs, {by_hash.Scan(0, context.sizes().chunk), by_hash.CountRows(0), until_ms,
                  generation, keeps})
      .Value(&runs);
}

}  // namespace weir::state
