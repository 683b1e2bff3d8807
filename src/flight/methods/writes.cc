#include "flight/methods/writes.h"

#include "base/text.h"
#include "config/words.h"
#include "flight/event_log.h"

namespace weir::flight {
namespace {

template <typename Value>
std::optional<Value> Choice(Fields& fields, const std::string& name,
                            const std::map<std::string, Value>& choices) {
  const std::string word = fields.Text(name);
  if (word.empty()) return std::nullopt;
  std::vector<std::string> words;
  for (const auto& [each, value] : choices) {
    if (each == word) return value;
    words.push_back(each);
  }
  OrThrow(InvalidInput("the request's \"", name, "\" must be one of ", Join(words, ", "), ", not ",
                       Quoted(word)));
  return std::nullopt;
}

Status CheckPlace(const api::Lake& lake, const Put& put) {
  ARROW_ASSIGN_OR_RAISE(const bool exists, lake.HasTable(put.table));
  if (exists && put.existence == Put::Existence::kRefused)
    return Status::AlreadyExists("the table ", put.table,
                                 " exists already; append to it or replace it");
  if (exists) return Status::OK();
  if (put.existence == Put::Existence::kRequired || put.operation == Put::Operation::kDelete)
    return MakeError(ErrorKind::kNotFound, Concat("there is no table ", put.table));
  if (put.shape.key.empty()) {
    return InvalidInput(
        "there is no table ", put.table,
        ", and a new one needs a key: give \"key\" in the command, or the header weir-key");
  }
  return lake.CheckFreePlace(put.table);
}

Result<WriteResult> WriteRows(const Table& table, const Input& rows, const Put& put) {
  switch (put.operation) {
    case Put::Operation::kUpsert:
      return table.Upsert(rows, put.options);
    case Put::Operation::kAppend:
      return table.Append(rows, put.options);
    case Put::Operation::kDelete:
      return table.Delete(rows, put.options);
    default:
      return table.Overwrite(rows, OverwriteScope::kTable, put.options);
  }
}

}  // namespace

Result<Put> Put::Of(const ServerState& server, const Call& call, Fields fields) {
  constexpr std::string_view kPrefix = "weir-";
  for (const auto& [header, value] : call.headers()) {
    if (!header.starts_with(kPrefix)) continue;
    std::string name = header.substr(kPrefix.size());
    std::ranges::replace(name, '-', '_');
    fields.Suggest(name, value);
  }
  using enum Operation;
  Put put{.table = fields.RequiredText("table"), .shape = server.lake.options()};
  put.operation = Choice<Operation>(fields, "operation",
                                    {{"upsert", kUpsert}, {"append", kAppend}, {"delete", kDelete}})
                      .value_or(kUpsert);
  // A client may end its stream in order even though its producer has failed, as pyarrow does.
  put.needs_end_marker =
      fields.Flag("end_marker").value_or(true) || server.limits.requires_end_marker;
  put.options = {.idempotency_key = fields.Text("idempotency_key"),
                 .update_columns = fields.List("update_columns"),
                 .services = fields.Flag("services").value_or(true)};
  put.options.missing_columns =
      Choice<MissingColumns>(fields, "missing_columns", WordsFor(MissingColumns()))
          .value_or(MissingColumns::kUnstated);
  put.shape.key = fields.List("key");
  put.shape.ordering_by = fields.List("ordering_by");
  put.shape.partition_by = fields.List("partition_by");
  put.shape.table_type = Choice<TableType>(fields, "table_type", WordsFor(TableType()));
  put.shape.table_version = fields.Number("table_version", INT32_MAX);
  put.shape.buckets = fields.Number("buckets", INT32_MAX);
  put.shape.global_key = fields.Flag("global_key").value_or(false);
  ARROW_RETURN_NOT_OK(fields.CheckAllUsed());
  return put;
}

Result<WriteResult> CommitUpload(ServerState& server, Call& call, Upload& upload, const Put& put) {
  call.record.table = put.table;
  ARROW_RETURN_NOT_OK(CheckMayWrite(call));
  ARROW_ASSIGN_OR_RAISE(const Table table,
                        server.lake.OpenTable(put.table, call.stop.get_token(), put.shape));
  ARROW_RETURN_NOT_OK(CheckPlace(server.lake, put));
  ARROW_ASSIGN_OR_RAISE(const auto rows, upload.Receive(put.needs_end_marker));
  if (rows == nullptr) return InvalidInput("the upload has no schema");
  ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass turn, server.writes.Enter(call, put.table));
  ARROW_RETURN_NOT_OK(CheckPlace(server.lake, put));
  ARROW_ASSIGN_OR_RAISE(WriteResult result, WriteRows(table, Input::FromReader(rows), put));
  result.spilled_bytes += upload.spilled_bytes();
  call.record.rows = result.input_rows;
  RecordCommit(call, result);
  return result;
}

void RecordCommit(Call& call, const WriteResult& result) {
  call.record.instant = result.instant;
  if (!result.service_error.ok()) {
    LogEvent(LogLevel::kWarning, "service_failed",
             {{"table", call.record.table},
              {"instant", result.instant},
              {"message", result.service_error.message()}});
  }
}

Status ServePlainUpload(ServerState& server, Call& call, Upload& upload) {
  const auto start = SteadyClock::now();
  const wire::FlightDescriptor& descriptor = upload.descriptor();
  Fields fields;
  if (descriptor.type == wire::FlightDescriptor::PATH) {
    fields.Suggest("table", Join(descriptor.path, "/"));
  } else {
    ARROW_ASSIGN_OR_RAISE(fields, Fields::Parse(descriptor.cmd));
  }
  ARROW_ASSIGN_OR_RAISE(const Put put, Put::Of(server, call, std::move(fields)));
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, CommitUpload(server, call, upload, put));
  const std::chrono::duration<double> elapsed = SteadyClock::now() - start;
  const api::Report report = server.conceal.Json(api::WriteToJson(result, elapsed.count()));
  // The commit stands, whether or not the client is there to hear of it.
  std::ignore = call.Write(arrow::Buffer::FromString(WithOneField(api::JsonLine(report))));
  return Status::OK();
}

}  // namespace weir::flight
