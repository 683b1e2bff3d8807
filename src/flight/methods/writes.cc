#include "flight/methods/writes.h"

#include "base/text.h"
#include "flight/methods/methods.h"
#include "monitor/event_log.h"
#include "statements/run_statement.h"

namespace weir::flight {
namespace {

Status CheckPlace(const api::Lake& lake, const Put& put) {
  ARROW_ASSIGN_OR_RAISE(const bool exists, lake.HasTable(put.table));
  if (exists && put.existence == Put::Existence::kRefused)
    return Status::AlreadyExists("the table ", put.table,
                                 " exists already; append to it or replace it");
  if (exists) return Status::OK();
  if (put.existence == Put::Existence::kRequired || put.operation == api::Command::kDelete)
    return MakeError(ErrorKind::kNotFound, Concat("there is no table ", put.table));
  if (put.request.options.key.empty() && put.operation == api::Command::kUpsert) {
    return InvalidInput(
        "there is no table ", put.table,
        ", and an upsert needs a key: give \"key\" in the command, or the header weir-key; an "
        "append makes a table without one");
  }
  return lake.CheckFreePlace(put.table);
}

void SuggestHeaders(const Call& call, Fields& fields) {
  constexpr std::string_view kPrefix = "weir-";
  for (const auto& [header, value] : call.headers()) {
    if (!header.starts_with(kPrefix)) continue;
    std::string name = header.substr(kPrefix.size());
    std::ranges::replace(name, '-', '_');
    fields.Suggest(name, value);
  }
}

}  // namespace

Result<Put> Put::Of(const ServerState& server, const Call& call, Fields fields) {
  SuggestHeaders(call, fields);
  Put put{.table = fields.RequiredText("table"), .request = {server.lake.options()}};
  const std::string operation = fields.Text("operation");
  if (operation == "append" || operation == "delete") {
    put.operation = api::CommandNamed(operation).command;
  } else if (!operation.empty() && operation != "upsert") {
    return InvalidInput("the request's \"operation\" must be one of append, delete, upsert, not ",
                        Quoted(operation));
  }
  // A client may end its stream in order even though its producer has failed, as pyarrow does.
  put.needs_end_marker =
      fields.Flag("end_marker").value_or(true) || server.limits.requires_end_marker;
  // A client may send the same headers with each operation.
  fields.TakeOptions(api::CommandsOf(api::Command::kUpsert), put.request);
  ARROW_RETURN_NOT_OK(fields.CheckAllUsed());
  return put;
}

Result<WriteResult> CommitUpload(ServerState& server, Call& call, Upload& upload, const Put& put) {
  call.record.table = put.table;
  ARROW_RETURN_NOT_OK(CheckMayWrite(call));
  ARROW_ASSIGN_OR_RAISE(const Table table, server.lake.OpenTable(put.table, call.stop.get_token(),
                                                                 put.request.options));
  ARROW_RETURN_NOT_OK(CheckPlace(server.lake, put));
  ARROW_ASSIGN_OR_RAISE(const auto rows, upload.Receive(put.needs_end_marker));
  if (rows == nullptr) return InvalidInput("the upload has no schema");
  ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass turn, server.writes.Enter(call, put.table));
  ARROW_RETURN_NOT_OK(CheckPlace(server.lake, put));
  ARROW_ASSIGN_OR_RAISE(WriteResult result,
                        api::RunWrite(table, put.operation, put.request,
                                      Input::FromReader(rows, put.request.input.schema)));
  result.spilled_bytes += upload.spilled_bytes();
  call.record.rows = result.input_rows;
  RecordCommit(call, result);
  return result;
}

Result<int64_t> CommitStatement(ServerState& server, Call& call, const std::string& sql,
                                bool is_one_of_several) {
  ARROW_RETURN_NOT_OK(CheckMayWrite(call));
  // A client may send the same headers with each operation, so those of uploads are passed over.
  Fields headers;
  SuggestHeaders(call, headers);
  api::Request request;
  ARROW_RETURN_NOT_OK(Guarded([&] {
    headers.TakeOptions(api::CommandsOf(api::Command::kUpsert), request);
    headers.Flag("end_marker");
    headers.Text("operation");
    headers.Text("table");
    return headers.CheckAllUsed();
  }));
  WriteOptions& options = request.write;
  options.update_columns.clear();
  options.missing_columns = MissingColumns::kUnstated;
  if (is_one_of_several && !options.idempotency_key.empty())
    return InvalidInput("this batch makes a commit for each row, so it takes no idempotency key");
  const query::NamedSources tables = TablesOf(server, call);
  ARROW_ASSIGN_OR_RAISE(call.record.table, statements::TargetOf(sql, tables));
  ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass turn, server.writes.Enter(call, call.record.table));
  ARROW_ASSIGN_OR_RAISE(const WriteResult result, statements::Run(sql, tables, {}, options));
  call.record.rows += result.input_rows;
  RecordCommit(call, result);
  return result.input_rows;
}

void RecordCommit(Call& call, const WriteResult& result) {
  call.record.instant = result.instant;
  if (!result.service_error.ok()) {
    monitor::LogEvent(LogLevel::kWarning, "service_failed",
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
  const api::Report report =
      server.redaction.Json(api::ToJson(api::Timed{result, elapsed.count()}));
  // The commit stands, whether or not the client is there to hear of it.
  std::ignore = call.Write(arrow::Buffer::FromString(WithOneField(api::JsonLine(report))));
  return Status::OK();
}

}  // namespace weir::flight
