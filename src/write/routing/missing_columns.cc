#include "write/routing/missing_columns.h"

#include "base/log.h"
#include "codec/parquet/memory.h"
#include "config/words.h"
#include "spine/batched_inserts.h"
#include "txn/table_lock.h"
#include "write/intake/schema_change.h"
#include "write/routing/missing_paths.h"
#include "write/routing/stored_keys.h"

namespace weir::write {

MissingColumns RuleForMissing(const txn::Job& job, const WriteRequest& request) {
  if (request.operation != Operation::kUpsert || request.has_whole_rows())
    return MissingColumns::kNull;
  const MissingColumns asked = request.options.missing_columns;
  return asked != MissingColumns::kUnstated ? asked : job.options().missing_columns;
}

Status RememberRuleForMissing(txn::Job& job, const WriteRequest& request) {
  const std::string word = WordOf(request.options.missing_columns);
  if (word.empty() || request.options.dry_run) return Status::OK();
  if (SettingMap stored = job.settings().options; stored[kMissingColumnsKey] == word)
    return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto lock, job.Lock());
  ARROW_RETURN_NOT_OK(lock->ChangeSettings([&](state::Settings& now) {
    now.options[kMissingColumnsKey] = word;
    return Status::OK();
  }));
  Log(LogLevel::kInfo, Concat("the table now remembers ", kMissingColumnsKey, "=", word));
  return Status::OK();
}

Result<std::optional<SortedInput>> SettleMissingColumns(const txn::Job& job,
                                                        const scan::Snapshot& snapshot,
                                                        const WriteRequest& request,
                                                        const SortedInput& input,
                                                        const GivenColumns& given) {
  const MissingColumns rule = RuleForMissing(job, request);
  if (rule == MissingColumns::kNull || input.rows == 0) return std::nullopt;
  const Context& context = job.context();
  const ColumnsPtr& columns = snapshot.schema.data;
  const MissingPaths missing = MissingPaths::Of(*columns, given, request.options.update_columns);
  if (missing.nodes.empty() && !given.has_marks()) return std::nullopt;

  const auto lacks_values = [&](const Chunk& versions, int64_t row) {
    const std::string_view mark = given.MarkOf(versions, row);
    return !hudi::IsDelete(hudi::OpsOf(versions)[row]) &&
           std::ranges::any_of(missing.nodes, [&](const MissingPaths::Node& node) {
             return !GivenColumns::Gives(mark, node.bit);
           });
  };
  ARROW_ASSIGN_OR_RAISE(const auto searches,
                        ListSearches(context, snapshot, input, snapshot.config.rows_can_move()));
  ARROW_ASSIGN_OR_RAISE(
      const RowsOfKeys found,
      ReadRowsOfKeys(context, snapshot, *input.spine, searches, missing.root_names, lacks_values));
  const std::shared_ptr<spine::Spine>& stored = found.rows;
  std::vector<uint32_t> shards;
  bool meets_stored = false;
  int64_t largest_row = 0;
  for (const auto& [destination, bound] : input.shards) {
    shards.push_back(bound.shard);
    meets_stored |= stored->CountRows(bound.shard) > 0;
    largest_row = std::max(largest_row, input.spine->LargestRowBytes(bound.shard) +
                                            stored->LargestRowBytes(bound.shard));
  }
  if (!meets_stored && !given.has_marks()) return std::nullopt;

  const bool keeps = rule == MissingColumns::kKeep;
  const bool copies = keeps || given.has_marks();
  const int64_t chunk_bytes = context.sizes().chunk;
  const RowCompletion completion{context, snapshot.merge_rule(), columns, missing, given, keeps};
  spine::BatchedInserts whole(snapshot.merge_rule(), context.work);
  const auto settle = [&](size_t i) {
    const uint32_t shard = shards[i];
    if (!copies && stored->CountRows(shard) == 0) return Status::OK();
    const auto rows = completion.Apply(input.spine->ScanAll(shard, chunk_bytes),
                                       stored->Scan(shard, chunk_bytes));
    ARROW_RETURN_NOT_OK(ForEachChunk(*rows, [&](const Chunk& versions) {
      return copies ? whole.Add(shard, versions) : Status::OK();
    }));
    if (!copies) return Status::OK();
    const uint32_t deletes = UnorderedDeletesOf(shard);
    return ForEachChunk(*input.spine->Scan(deletes, chunk_bytes), [&](const Chunk& marked) {
      ARROW_ASSIGN_OR_RAISE(
          const Chunk versions,
          ConvertPayload(marked, snapshot.merge_rule(), given.payload(), columns, context.pool()));
      return whole.Add(deletes, versions);
    });
  };
  ARROW_ASSIGN_OR_RAISE(
      const Lease lease,
      context.work->Admit(shards.size(), context.sizes().task + (pq::kCopiesOfRow * largest_row)));
  ARROW_RETURN_NOT_OK(context.executor->ParallelFor(shards.size(), lease.tasks(), settle));
  if (!copies) return std::nullopt;
  SortedInput settled = input;
  settled.columns = columns;
  ARROW_ASSIGN_OR_RAISE(settled.spine, whole.Finish());
  return settled;
}

}  // namespace weir::write
