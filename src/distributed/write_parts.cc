#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "distributed/worker_pool.h"
#include "engine/engine.h"
#include "hudi/keys/record_key.h"
#include "services/services.h"
#include "txn/instant_writer.h"
#include "write/attempt.h"
#include "write/intake/conform.h"
#include "write/intake/input_reading.h"
#include "write/intake/schema_change.h"
#include "write/plan/write_plan.h"
#include "write/routing/missing_columns.h"

namespace weir::hudi {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FileGroupId, partition, file_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteStat, group, path, previous_commit, bytes, rows, inserts,
                                   updates, deletes, log_version, base_file, log_files, urgency,
                                   slice_bytes)
}  // namespace weir::hudi

namespace weir::distributed {
namespace {

using nlohmann::json;

Result<std::string> EncodeColumns(const arrow::Schema& columns) {
  ARROW_ASSIGN_OR_RAISE(const auto bytes, arrow::ipc::SerializeSchema(columns));
  return Base64Encode(std::string_view(*bytes));
}

Result<write::ColumnsPtr> DecodeColumns(const std::string& text) {
  arrow::io::BufferReader bytes(arrow::Buffer::FromString(Base64Decode(text).value_or("")));
  arrow::ipc::DictionaryMemo none;
  return arrow::ipc::ReadSchema(&bytes, &none);
}

// Where no stored file can be touched, the one partition need not be left to one part.
bool GoesByKey(const scan::Snapshot& snapshot, write::Operation operation) {
  return snapshot.config.partition.empty() && !snapshot.config.buckets &&
         (write::Overwrites(operation) || snapshot.timeline.CountCommits() == 0);
}

// Returns the columns that all of the input needs, or null if the table's will do.
Result<write::ColumnsPtr> PlaceInput(const txn::Job& job, const scan::Snapshot& snapshot,
                                     write::Operation operation, const WorkerPool& workers) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<json> reports,
                        workers.run({{"step", "place"},
                                     {"parts", workers.parts},
                                     {"by_key", GoesByKey(snapshot, operation)}}));
  if (operation == write::Operation::kDelete) return nullptr;
  write::ColumnsPtr columns = snapshot.schema.data;
  for (const json& report : reports) {
    ARROW_ASSIGN_OR_RAISE(const write::ColumnsPtr needed, DecodeColumns(report.at("columns")));
    if (columns->num_fields() == 0 || columns->Equals(*needed)) {
      columns = needed;
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(
        columns, write::UniteColumns(columns, *needed,
                                     write::ExpectInput(snapshot.config, *columns, operation),
                                     job.context().pool()));
  }
  return columns;
}

// What the parts have done, as if one process had.
struct AllParts {
  write::WritePlan plan;
  write::WriteOutput output;
  int64_t rows = 0;
  std::set<std::string> partitions;  // For a delete, some may be patterns.
  bool overlap = false;

  explicit AllParts(const std::vector<json>& reports) {
    std::set<hudi::FileGroupId> replaced;
    std::set<hudi::FileGroupId> written;
    for (const json& report : reports) {
      std::set<hudi::FileGroupId> own;
      for (const json& stat : report.at("stats"))
        own.insert(output.stats.emplace_back(stat.get<hudi::WriteStat>()).group);
      written.merge(own);
      overlap |= !own.empty();
      output.counts += {report.at("inserts"), report.at("updates"), report.at("deletes"),
                        report.at("further_copies")};
      plan.moves += report.at("moves").get<int64_t>();
      plan.appends_blindly |= report.at("is_blind").get<bool>();
      plan.footprint.groups.merge(report.at("groups").get<std::set<hudi::FileGroupId>>());
      replaced.merge(report.at("replaced").get<std::set<hudi::FileGroupId>>());
      partitions.merge(report.at("partitions").get<std::set<std::string>>());
      rows += report.at("rows").get<int64_t>();
    }
    plan.replaced.assign(replaced.begin(), replaced.end());
  }
};

Result<Lease> StartReading(const Context& context, const write::WriteRequest& request,
                           const input::InputExpectation& expected) {
  ARROW_RETURN_NOT_OK(request.source->Start(context, expected));
  return context.work->Admit(context.executor->threads());
}

Result<write::SortedInput> TakePart(const Context& context, const scan::Snapshot& snapshot,
                                    const write::WriteRequest& request,
                                    write::GivenColumns& given) {
  const input::InputExpectation expected =
      write::ExpectInput(snapshot.config, *snapshot.schema.data, request.operation);
  ARROW_ASSIGN_OR_RAISE(const Lease lease, StartReading(context, request, expected));
  write::BatchFeed feed(*request.source, *context.work, expected);
  ARROW_ASSIGN_OR_RAISE(std::optional<write::InputBatch> first, feed.Next());
  if (!first) return InvalidInput("the part has no rows");
  const write::IntakeRules rules{
      .operation = request.operation,
      .is_partial = request.is_partial(),
      .prepare = [&](const write::InputBatch& batch) { return given.Note(batch); }};
  ARROW_ASSIGN_OR_RAISE(
      write::SortedInput input,
      write::TakeInput(context, snapshot, rules, std::move(*first), feed, lease.tasks()));
  ARROW_RETURN_NOT_OK(given.Finish(input));
  return input;
}

write::WriteRequest RequestOf(const Table& table, const WriteCall& call) {
  return {.operation = call.operation,
          .options = call.options,
          .source = engine::Engine::SourceOf(call.input),
          .repeated_key_remedy = engine::Engine::Of(table).spark_job().repeated_key_remedy()};
}

Result<WriteResult> AttemptWithWorkers(txn::Job& job, scan::Snapshot snapshot,
                                       const write::WriteRequest& request,
                                       const WorkerPool& workers) {
  const bool claims_all =
      request.operation == write::Operation::kOverwriteTable || snapshot.config.rows_can_move();
  if (adopt::MayHaveGlobalIndex(snapshot.config)) {
    Log(LogLevel::kWarning,
        Concat("one worker writes all partitions, since Spark's index may be global; if it is not, "
               "say so once, with ",
               HoodieOption(kIndexTypeKey, "SIMPLE")));
  }
  ARROW_ASSIGN_OR_RAISE(const write::ColumnsPtr columns,
                        PlaceInput(job, snapshot, request.operation, workers));
  write::WriteAttempt attempt(job, std::move(snapshot), request);
  ARROW_RETURN_NOT_OK(attempt.TakeColumns(columns));
  ARROW_RETURN_NOT_OK(attempt.LoadDeletes());
  const index::RememberedDeletes& deletes = attempt.deletes().known();
  txn::Transaction transaction(job, attempt.snapshot(), attempt.Completed({}));
  ARROW_RETURN_NOT_OK(attempt.Begin(transaction));
  ARROW_RETURN_NOT_OK(transaction.AdmitRemoteWriters());
  ARROW_ASSIGN_OR_RAISE(const std::vector<json> reports,
                        workers.run({{"step", "write"},
                                     {"instant", transaction.instant()},
                                     {"schema", attempt.snapshot().schema.data_avro},
                                     {"deletes", deletes.manifest().ToString()},
                                     {"overwritten", deletes.overwritten()}}));
  AllParts all(reports);
  for (const json& report : reports) {
    ARROW_ASSIGN_OR_RAISE(const state::DeleteManifest added,
                          state::DeleteManifest::Parse(report.at("deleted")));
    attempt.deletes().Add(added.runs);
  }
  if (write::Overwrites(request.operation))
    ARROW_RETURN_NOT_OK(attempt.deletes().Forget(all.partitions));
  // The parts have planned on later snapshots, which are as good as ours if this finds no rival.
  txn::Footprint footprint = std::exchange(all.plan.footprint, {});
  footprint.claims = [claims_all,
                      partitions = std::move(all.partitions)](const hudi::FileGroupId& group) {
    return claims_all || std::ranges::any_of(partitions, [&](const std::string& partition) {
             return hudi::MatchesPartitionPattern(partition, group.partition);
           });
  };
  transaction.ReplaceFootprint(attempt.Completed(std::move(footprint)));
  if (all.overlap) {
    ARROW_RETURN_NOT_OK(transaction.CheckUnchanged());
    return InvalidInput(
        "the input's blocks do not all have the same partition columns; delete with each kind "
        "apart");
  }
  if (const auto store = attempt.deletes().StoreTask(transaction)) {
    ARROW_ASSIGN_OR_RAISE(const Lease lease, job.context().work->Admit(1));
    ARROW_RETURN_NOT_OK(store());
  }
  return attempt.Commit(transaction, std::move(all.plan), std::move(all.output), all.rows);
}

Result<std::vector<hudi::WriteStat>> CompactWithWorkers(const WorkerPool& workers,
                                                        txn::Transaction& transaction,
                                                        int64_t slices) {
  ARROW_RETURN_NOT_OK(transaction.AdmitRemoteWriters());
  ARROW_ASSIGN_OR_RAISE(const auto reports,
                        workers.run({{"step", "compact"},
                                     {"instant", transaction.instant()},
                                     {"parts", std::min<int64_t>(workers.parts, slices)}}));
  std::vector<hudi::WriteStat> stats;
  for (const nlohmann::json& report : reports)
    stats.insert(stats.end(), report.begin(), report.end());
  return stats;
}

}  // namespace

Result<WriteResult> Write(const Table& table, const WriteCall& call, const WorkerPool& workers) {
  write::WriteRequest request = RequestOf(table, call);
  request.attempt_remotely = [&](txn::Job& job, scan::Snapshot now,
                                 const write::WriteRequest& own) {
    return AttemptWithWorkers(job, std::move(now), own, workers);
  };
  return engine::Engine::Of(table).Write(std::move(request),
                                         std::bind_front(CompactWithWorkers, workers));
}

Result<ServiceResult> Compact(const Table& table, const WorkerPool& workers) {
  return engine::Engine::Of(table).RunService(/*dry_run=*/false, [&](txn::Job& job) {
    return services::Compact(job, /*dry_run=*/false, std::bind_front(CompactWithWorkers, workers));
  });
}

Result<json> CompactPart(const Table& table, const json& order, int part) {
  ARROW_ASSIGN_OR_RAISE(txn::Job job, engine::Engine::Of(table).StartJob());
  ARROW_ASSIGN_OR_RAISE(const auto stats,
                        services::CompactShare(job, order.at("instant"), part, order.at("parts")));
  return json(stats);
}

Result<json> PlaceRows(const Table& table, const WriteCall& call, const json& order,
                       std::vector<int32_t>& parts) {
  ARROW_ASSIGN_OR_RAISE(const txn::Job job, engine::Engine::Of(table).StartJob());
  const write::WriteRequest request = RequestOf(table, call);
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(const scan::Snapshot snapshot, job.Load());
  const hudi::TableConfig& config = snapshot.config;
  const uint64_t count = order.at("parts");
  const bool by_key = order.at("by_key");
  const auto place = [&](const hudi::RowPartitions& partitions, const Strings& keys) {
    std::vector<std::optional<uint64_t>> hashes;  // None where a row may belong to any partition.
    hashes.reserve(partitions.paths.size());
    for (const std::string& path : partitions.paths) {
      hashes.push_back(config.rows_can_move() || adopt::MayHaveGlobalIndex(config) ||
                               hudi::IsPartitionPattern(path)
                           ? std::nullopt
                           : std::optional(Hash64(path) / 2));
    }
    for (uint32_t row = 0; row < partitions.path_of_row.size(); ++row) {
      uint64_t number =
          by_key ? Hash64(keys[row]) : hashes[partitions.path_of_row[row]].value_or(0);
      if (config.buckets) number += hudi::BucketOfKey(keys[row], config);
      parts.push_back(static_cast<int32_t>(number % count));
    }
  };
  const input::InputExpectation expected =
      write::ExpectInput(config, *snapshot.schema.data, request.operation);
  ARROW_ASSIGN_OR_RAISE(const Lease lease, StartReading(context, request, expected));
  write::BatchFeed feed(*request.source, *context.work, expected);
  ARROW_ASSIGN_OR_RAISE(const write::ColumnsPtr columns,
                        write::SurveyInput(context, snapshot,
                                           {request.operation, request.is_partial()}, feed, place));
  ARROW_ASSIGN_OR_RAISE(const std::string encoded, EncodeColumns(*columns));
  return json{{"columns", encoded}};
}

Result<json> WritePart(const Table& table, const WriteCall& call, const json& order, int part) {
  constexpr size_t kNumbersOfPart = 1'000'000;
  ARROW_ASSIGN_OR_RAISE(txn::Job job, engine::Engine::Of(table).StartJob());
  const write::WriteRequest request = RequestOf(table, call);
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(scan::Snapshot snapshot, job.Load());
  ARROW_ASSIGN_OR_RAISE(snapshot.schema,
                        schema::TableSchema::FromAvro(order.at("schema").get<std::string>()));
  txn::RemoteWriter writer(job, snapshot, order.at("instant"));
  ARROW_RETURN_NOT_OK(writer.CheckNotRolledBack());
  write::GivenColumns given(write::RuleForMissing(job, request) != MissingColumns::kNull,
                            context.pool());
  ARROW_ASSIGN_OR_RAISE(write::SortedInput input, TakePart(context, snapshot, request, given));
  if (!input.columns->Equals(*snapshot.schema.data))
    return InvalidInput("the input has changed since it was checked; materialize it first");
  ARROW_RETURN_NOT_OK(write::CheckRepeatedKeys(context, snapshot, request, input));
  ARROW_ASSIGN_OR_RAISE(std::optional<write::SortedInput> filled,
                        write::MeetStoredRows(job, snapshot, request, input, given));
  if (filled) input = std::move(*filled);
  ARROW_ASSIGN_OR_RAISE(state::DeleteManifest manifest,
                        state::DeleteManifest::Parse(order.at("deletes")));
  write::DeleteRecorder deletes(context, snapshot,
                                {context, snapshot, {std::move(manifest), order.at("overwritten")}},
                                job.options().remember_deletes);
  ARROW_ASSIGN_OR_RAISE(
      write::WritePlan plan,
      write::PlanWrite(context, snapshot, write::TuningFor(job, snapshot.config, request),
                       request.operation, request.is_partial(), input, deletes.known()));
  ARROW_RETURN_NOT_OK(write::CheckOpenQuestions(context, snapshot, request.operation,
                                                request.is_partial(), input, plan));
  deletes.Add(input);
  ARROW_ASSIGN_OR_RAISE(const write::WriteOutput output,
                        write::RunPlan(job, snapshot, request, input, plan, writer,
                                       deletes.StorePartTask(writer), part * kNumbersOfPart));
  state::DeleteManifest added;
  if (const std::optional<state::DeleteRun>& run = deletes.written()) added.runs = {*run};
  json report = {{"stats", output.stats},
                 {"inserts", output.counts.inserts},
                 {"updates", output.counts.updates},
                 {"deletes", output.counts.deletes},
                 {"further_copies", output.counts.further_copies},
                 {"moves", plan.moves},
                 {"is_blind", plan.appends_blindly},
                 {"groups", plan.footprint.groups},
                 {"replaced", plan.replaced},
                 {"partitions", input.Partitions()},
                 {"deleted", added.ToString()},
                 {"rows", input.rows}};
  ARROW_RETURN_NOT_OK(writer.Leave());
  return report;
}

}  // namespace weir::distributed
