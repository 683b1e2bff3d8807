#include "write/spread_write.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>

#include "base/base64.h"
#include "base/hash.h"
#include "base/log.h"
#include "format/record_key.h"
#include "write/conform.h"
#include "write/guest.h"
#include "write/missing_columns.h"
#include "write/open_questions.h"
#include "write/repeated_keys.h"
#include "write/schema_change.h"
#include "write/write_attempt.h"

namespace weir {
namespace {

using nlohmann::json;

Result<std::string> EncodeColumns(const arrow::Schema& columns) {
  ARROW_ASSIGN_OR_RAISE(const auto bytes, arrow::ipc::SerializeSchema(columns));
  return Base64Encode(std::string_view(*bytes));
}

Result<ColumnsPtr> DecodeColumns(const std::string& text) {
  arrow::io::BufferReader bytes(arrow::Buffer::FromString(Base64Decode(text).value_or("")));
  arrow::ipc::DictionaryMemo none;
  return arrow::ipc::ReadSchema(&bytes, &none);
}

// Where no stored file can be touched, the one partition need not be left to one part.
bool GoesByKey(const Snapshot& snapshot, Operation operation) {
  return snapshot.config.partition.empty() && !snapshot.config.buckets &&
         (Overwrites(operation) || snapshot.timeline.Commits().empty());
}

// Returns the columns that all of the input needs, or null if the table's will do.
Result<ColumnsPtr> PlaceInput(const Job& job, const Snapshot& snapshot, Operation operation) {
  const Crew& crew = *job.crew();
  ARROW_ASSIGN_OR_RAISE(
      const std::vector<json> reports,
      crew.run(
          {{"step", "place"}, {"parts", crew.parts}, {"by_key", GoesByKey(snapshot, operation)}}));
  if (operation == Operation::kDelete) return nullptr;
  ColumnsPtr columns = snapshot.schema.data;
  for (const json& report : reports) {
    ARROW_ASSIGN_OR_RAISE(const ColumnsPtr needed, DecodeColumns(report.at("columns")));
    if (columns->num_fields() == 0 || columns->Equals(*needed)) {
      columns = needed;
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(
        columns, UniteColumns(columns, *needed, ExpectInput(snapshot.config, *columns, operation),
                              job.context().pool()));
  }
  return columns;
}

// What the parts have done, as if one process had.
struct AllParts {
  WritePlan plan;
  WriteOutput output;
  int64_t rows = 0;
  std::set<std::string> partitions;  // Or patterns.
  bool overlap = false;

  explicit AllParts(const std::vector<json>& reports) {
    std::set<FileGroupId> replaced;
    std::set<FileGroupId> written;
    for (const json& report : reports) {
      std::set<FileGroupId> own;
      for (const json& stat : report.at("stats"))
        own.insert(output.stats.emplace_back(stat.get<WriteStat>()).group);
      written.merge(own);
      overlap |= !own.empty();
      output.counts += {report.at("inserts"), report.at("updates"), report.at("deletes"),
                        report.at("further_copies")};
      plan.moves += report.at("moves").get<int64_t>();
      plan.appends_blindly |= report.at("is_blind").get<bool>();
      plan.footprint.groups.merge(report.at("groups").get<std::set<FileGroupId>>());
      replaced.merge(report.at("replaced").get<std::set<FileGroupId>>());
      partitions.merge(report.at("partitions").get<std::set<std::string>>());
      rows += report.at("rows").get<int64_t>();
    }
    plan.replaced.assign(replaced.begin(), replaced.end());
  }
};

Result<Lease> StartReading(const Context& context, const WriteRequest& request,
                           const InputExpectation& expected) {
  ARROW_RETURN_NOT_OK(request.source->Start(context, expected));
  return context.work->Admit(context.executor->threads());
}

Result<SortedInput> TakePart(const Context& context, const Snapshot& snapshot,
                             const WriteRequest& request, GivenColumns& given) {
  const InputExpectation expected =
      ExpectInput(snapshot.config, *snapshot.schema.data, request.operation);
  ARROW_ASSIGN_OR_RAISE(const Lease lease, StartReading(context, request, expected));
  BatchFeed feed(*request.source, *context.work, expected);
  ARROW_ASSIGN_OR_RAISE(std::optional<InputBatch> first, feed.Next());
  if (!first) return InvalidInput("the part has no rows");
  const IntakeRules rules{.operation = request.operation,
                          .is_partial = request.is_partial(),
                          .prepare = [&](const InputBatch& batch) { return given.Note(batch); }};
  ARROW_ASSIGN_OR_RAISE(SortedInput input, TakeInput(context, snapshot, rules, std::move(*first),
                                                     feed, lease.tasks()));
  ARROW_RETURN_NOT_OK(given.Finish(input));
  return input;
}

}  // namespace

Result<WriteResult> AttemptSpreadWrite(Job& job, Snapshot snapshot, const WriteRequest& request) {
  const bool claims_all =
      request.operation == Operation::kOverwriteTable || snapshot.config.rows_can_move();
  if (MayHaveGlobalIndex(snapshot.config)) {
    Log(LogLevel::kWarning,
        Concat("one worker writes all partitions, since Spark's index may be global; if it is not, "
               "say so once, with --set ",
               kIndexTypeKey, "=SIMPLE"));
  }
  ARROW_ASSIGN_OR_RAISE(const ColumnsPtr columns, PlaceInput(job, snapshot, request.operation));
  WriteAttempt attempt(job, std::move(snapshot), request);
  ARROW_RETURN_NOT_OK(attempt.TakeColumns(columns));
  ARROW_RETURN_NOT_OK(attempt.LoadDeletes());
  const RememberedDeletes& deletes = attempt.deletes().known();
  Transaction transaction(job, attempt.snapshot(), attempt.Completed({}));
  ARROW_RETURN_NOT_OK(attempt.Begin(transaction));
  ARROW_RETURN_NOT_OK(transaction.AdmitGuests());
  ARROW_ASSIGN_OR_RAISE(const std::vector<json> reports,
                        job.crew()->run({{"step", "write"},
                                         {"instant", transaction.instant()},
                                         {"schema", attempt.snapshot().schema.data_avro},
                                         {"deletes", deletes.manifest().ToString()},
                                         {"overwritten", deletes.overwritten()}}));
  AllParts all(reports);
  for (const json& report : reports) {
    ARROW_ASSIGN_OR_RAISE(const DeleteManifest added, DeleteManifest::Parse(report.at("deleted")));
    attempt.deletes().Add(added.runs);
  }
  if (Overwrites(request.operation)) ARROW_RETURN_NOT_OK(attempt.deletes().Forget(all.partitions));
  // The parts have planned on later snapshots, which are as good as ours if this finds no rival.
  Footprint footprint = std::exchange(all.plan.footprint, {});
  footprint.claims = [claims_all,
                      partitions = std::move(all.partitions)](const FileGroupId& group) {
    return claims_all || std::ranges::any_of(partitions, [&](const std::string& partition) {
             return MatchesPartitionPattern(partition, group.partition);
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

Result<json> PlaceRows(const Job& job, const WriteRequest& request, const json& order,
                       std::vector<int32_t>& parts) {
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, job.Load());
  const TableConfig& config = snapshot.config;
  const uint64_t count = order.at("parts");
  const bool by_key = order.at("by_key");
  const auto place = [&](const RowPartitions& partitions, const Strings& keys) {
    std::vector<std::optional<uint64_t>> hashes;  // None where a row may belong to any partition.
    hashes.reserve(partitions.paths.size());
    for (const std::string& path : partitions.paths) {
      hashes.push_back(config.rows_can_move() || MayHaveGlobalIndex(config) ||
                               IsPartitionPattern(path)
                           ? std::nullopt
                           : std::optional(Hash64(path) / 2));
    }
    for (uint32_t row = 0; row < partitions.path_of_row.size(); ++row) {
      uint64_t number =
          by_key ? Hash64(keys[row]) : hashes[partitions.path_of_row[row]].value_or(0);
      if (config.buckets) number += BucketOfKey(keys[row], config);
      parts.push_back(static_cast<int32_t>(number % count));
    }
  };
  const InputExpectation expected = ExpectInput(config, *snapshot.schema.data, request.operation);
  ARROW_ASSIGN_OR_RAISE(const Lease lease, StartReading(context, request, expected));
  BatchFeed feed(*request.source, *context.work, expected);
  ARROW_ASSIGN_OR_RAISE(
      const ColumnsPtr columns,
      SurveyInput(context, snapshot, {request.operation, request.is_partial()}, feed, place));
  ARROW_ASSIGN_OR_RAISE(const std::string encoded, EncodeColumns(*columns));
  return json{{"columns", encoded}};
}

Result<json> WritePart(Job& job, const WriteRequest& request, const json& order, int part) {
  constexpr size_t kNumbersOfPart = 1'000'000;
  const Context& context = job.context();
  ARROW_ASSIGN_OR_RAISE(Snapshot snapshot, job.Load());
  ARROW_ASSIGN_OR_RAISE(snapshot.schema,
                        TableSchema::FromAvro(order.at("schema").get<std::string>()));
  Guest guest(job, snapshot, order.at("instant"));
  ARROW_RETURN_NOT_OK(guest.CheckNotRolledBack());
  GivenColumns given(RuleForMissing(job, request) != MissingColumns::kNull, context.pool());
  ARROW_ASSIGN_OR_RAISE(SortedInput input, TakePart(context, snapshot, request, given));
  if (!input.columns->Equals(*snapshot.schema.data))
    return InvalidInput("the input has changed since it was checked; materialize it first");
  ARROW_RETURN_NOT_OK(CheckRepeatedKeys(context, snapshot, request, input));
  ARROW_ASSIGN_OR_RAISE(std::optional<SortedInput> filled,
                        MeetStoredRows(job, snapshot, request, input, given));
  if (filled) input = std::move(*filled);
  ARROW_ASSIGN_OR_RAISE(DeleteManifest manifest, DeleteManifest::Parse(order.at("deletes")));
  DeleteRecorder deletes(context, snapshot,
                         {context, snapshot, {std::move(manifest), order.at("overwritten")}},
                         job.options().remember_deletes);
  ARROW_ASSIGN_OR_RAISE(WritePlan plan,
                        PlanWrite(context, snapshot, job.options().tuning, request.operation,
                                  request.is_partial(), input, deletes.known()));
  ARROW_RETURN_NOT_OK(
      CheckOpenQuestions(context, snapshot, request.operation, request.is_partial(), input, plan));
  deletes.Add(input);
  ARROW_ASSIGN_OR_RAISE(const WriteOutput output,
                        RunPlan(job, snapshot, request, input, plan, guest,
                                deletes.StorePartTask(guest), part * kNumbersOfPart));
  DeleteManifest added;
  if (const std::optional<DeleteRun>& run = deletes.written()) added.runs = {*run};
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
  ARROW_RETURN_NOT_OK(guest.Leave());
  return report;
}

}  // namespace weir
