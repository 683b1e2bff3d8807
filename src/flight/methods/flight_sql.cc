#include "flight/methods/flight_sql.h"

#include <arrow/config.h>
#include <arrow/ipc/reader.h>
#include <arrow/table.h>

#include "base/text.h"
#include "base/version.h"
#include "flight/methods/methods.h"
#include "flight/methods/writes.h"
#include "statements/run_statement.h"
#include "weir/statement.h"

namespace weir::flight {
namespace {

using Described = Result<std::unique_ptr<wire::FlightInfo>>;
using Descriptor = wire::FlightDescriptor;
using Caller = wire::ServerCallContext;

// Carries a call through Arrow's class, which itself asks it nothing.
class SqlCaller : public Caller {
 public:
  explicit SqlCaller(Call& served, Upload* received = nullptr) : call(served), upload(received) {}
  static const SqlCaller& Of(const Caller& caller) { return static_cast<const SqlCaller&>(caller); }

  const std::string& peer_identity() const override { return none_; }
  const std::string& peer() const override { return none_; }
  void AddHeader(const std::string& /*key*/, const std::string& /*value*/) const override {}
  void AddTrailer(const std::string& /*key*/, const std::string& /*value*/) const override {}
  wire::ServerMiddleware* GetMiddleware(const std::string& /*key*/) const override {
    return nullptr;
  }
  bool is_cancelled() const override { return call.stop.stop_requested(); }
  const wire::CallHeaders& incoming_headers() const override { return no_headers_; }

  Call& call;
  Upload* upload;

 private:
  std::string none_;
  wire::CallHeaders no_headers_;
};

// Of an upload, Arrow's class needs only the descriptor.
class DescriptorOnly : public wire::FlightMessageReader {
 public:
  explicit DescriptorOnly(const Descriptor& descriptor) : descriptor_(descriptor) {}

  const Descriptor& descriptor() const override { return descriptor_; }
  Result<std::shared_ptr<arrow::Schema>> GetSchema() override {
    return Unsupported("rows come from the Upload");
  }
  Result<wire::FlightStreamChunk> Next() override { return GetSchema().status(); }
  arrow::ipc::ReadStats stats() const override { return {}; }

 private:
  const Descriptor& descriptor_;
};

class PutResults : public wire::FlightMetadataWriter {
 public:
  explicit PutResults(Call& call) : call_(call) {}
  Status WriteMetadata(const arrow::Buffer& metadata) override {
    return call_.Write(arrow::Buffer::FromString(WithOneField(std::string_view(metadata))));
  }

 private:
  Call& call_;
};

// A prepared statement is all in its handle, so there is nothing to lose or to leak.
struct Handle {
  std::string sql;
  std::string bound;

  static Result<Handle> Parse(const std::string& bytes) {
    ARROW_ASSIGN_OR_RAISE(Fields fields, At("the prepared statement", Fields::Parse(bytes)));
    Handle handle{fields.RequiredText("sql"), fields.Text("bound")};
    ARROW_RETURN_NOT_OK(At("the prepared statement", fields.CheckAllUsed()));
    return handle;
  }
  std::string Serialize() const {
    return api::Report{{"sql", sql}, {"bound", api::OrNull(bound)}}.dump();
  }
};

// Clients that cannot tell a statement from a query run it as one, and get its count as a row.
std::string QueryForCount(int64_t rows) {
  return Concat("SELECT CAST(", rows, " AS BIGINT) AS count");
}

}  // namespace

class FlightSql::Commands : public flight_sql::FlightSqlServerBase {
 public:
  Commands(ServerState& server, bool is_read_only) : server_(server) {
    using Info = flight_sql::SqlInfoOptions;
    const std::vector<std::pair<int32_t, flight_sql::SqlInfoResult>> facts = {
        {Info::FLIGHT_SQL_SERVER_NAME, std::string("Weir")},
        {Info::FLIGHT_SQL_SERVER_VERSION, std::string(ReleaseVersion())},
        {Info::FLIGHT_SQL_SERVER_ARROW_VERSION, arrow::GetBuildInfo().version_string},
        {Info::FLIGHT_SQL_SERVER_READ_ONLY, is_read_only},
        {Info::FLIGHT_SQL_SERVER_SQL, true},
        {Info::FLIGHT_SQL_SERVER_SUBSTRAIT, false},
        {Info::FLIGHT_SQL_SERVER_TRANSACTION, int32_t{Info::SQL_SUPPORTED_TRANSACTION_NONE}},
        {Info::FLIGHT_SQL_SERVER_CANCEL, false},
        {Info::FLIGHT_SQL_SERVER_BULK_INGESTION, true},
        {Info::FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED, false},
        {Info::SQL_DDL_CATALOG, false},
        {Info::SQL_DDL_SCHEMA, false},
        {Info::SQL_DDL_TABLE, false},
        {Info::SQL_IDENTIFIER_CASE, int32_t{Info::SQL_CASE_SENSITIVITY_CASE_INSENSITIVE}},
        {Info::SQL_IDENTIFIER_QUOTE_CHAR, std::string("\"")},
        {Info::SQL_QUOTED_IDENTIFIER_CASE, int32_t{Info::SQL_CASE_SENSITIVITY_CASE_INSENSITIVE}},
        {Info::SQL_ALL_TABLES_ARE_SELECTABLE, true},
        {Info::SQL_NULL_ORDERING, int32_t{Info::SQL_NULLS_SORTED_AT_END}},
        {Info::SQL_KEYWORDS, std::vector<std::string>{"ILIKE", "LIMIT", "OFFSET"}},
        {Info::SQL_SEARCH_STRING_ESCAPE, std::string("\\")},
        {Info::SQL_EXTRA_NAME_CHARACTERS, std::string()},
        {Info::SQL_SUPPORTS_COLUMN_ALIASING, true},
        {Info::SQL_SCHEMA_TERM, std::string("folder")},
        {Info::SQL_TRANSACTIONS_SUPPORTED, false}};
    for (const auto& [id, value] : facts) RegisterSqlInfo(id, value);
  }

  Described GetFlightInfoStatement(const Caller& caller, const flight_sql::StatementQuery& command,
                                   const Descriptor& descriptor) override {
    if (Trim(command.query).empty()) return InvalidInput("the SQL is empty");
    Call& call = SqlCaller::Of(caller).call;
    std::string sql = command.query;
    if (IsStatement(sql)) {
      ARROW_ASSIGN_OR_RAISE(const int64_t rows,
                            call.method() == "GetSchema" ? 0 : CommitStatement(server_, call, sql));
      sql = QueryForCount(rows);
    }
    ARROW_ASSIGN_OR_RAISE(auto info, DescribeRead(server_, call, {.sql = sql}, descriptor));
    return std::make_unique<wire::FlightInfo>(std::move(info));
  }

  Result<flight_sql::ActionCreatePreparedStatementResult> CreatePreparedStatement(
      const Caller& caller,
      const flight_sql::ActionCreatePreparedStatementRequest& request) override {
    ARROW_ASSIGN_OR_RAISE(const sql::Prepared prepared, Prepare(caller, request.query));
    return flight_sql::ActionCreatePreparedStatementResult{prepared.columns, prepared.parameters,
                                                           Handle{request.query}.Serialize()};
  }

  Status ClosePreparedStatement(
      const Caller& /*caller*/,
      const flight_sql::ActionClosePreparedStatementRequest& /*request*/) override {
    return Status::OK();
  }

  // There are none, but ADBC closes one.
  Result<wire::CloseSessionResult> CloseSession(
      const Caller& /*caller*/, const wire::CloseSessionRequest& /*request*/) override {
    return wire::CloseSessionResult{wire::CloseSessionStatus::kClosed};
  }

  Status DoPutPreparedStatementQuery(const Caller& caller,
                                     const flight_sql::PreparedStatementQuery& command,
                                     wire::FlightMessageReader* /*reader*/,
                                     wire::FlightMetadataWriter* writer) override {
    ARROW_ASSIGN_OR_RAISE(Handle handle, Handle::Parse(command.prepared_statement_handle));
    ARROW_ASSIGN_OR_RAISE(const auto row, ReceiveParameters(caller));
    if (row == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(handle.bound, sql::BindParameters(handle.sql, *row));
    if (!IsUtf8(handle.bound)) return InvalidInput("a parameter is not valid UTF-8");
    return writer->WriteMetadata(arrow::Buffer(WithOneField(handle.Serialize())));
  }

  Described GetFlightInfoPreparedStatement(const Caller& caller,
                                           const flight_sql::PreparedStatementQuery& command,
                                           const Descriptor& descriptor) override {
    ARROW_ASSIGN_OR_RAISE(Handle handle, Handle::Parse(command.prepared_statement_handle));
    if (handle.bound.empty()) {
      const auto none = arrow::RecordBatch::Make(arrow::schema({}), 0, arrow::ArrayVector());
      ARROW_ASSIGN_OR_RAISE(handle.bound, sql::BindParameters(handle.sql, *none));
    }
    return GetFlightInfoStatement(caller, {.query = handle.bound}, descriptor);
  }

  Result<int64_t> DoPutCommandStatementUpdate(const Caller& caller,
                                              const flight_sql::StatementUpdate& command) override {
    return CommitStatement(server_, SqlCaller::Of(caller).call, command.query);
  }

  Result<int64_t> DoPutPreparedStatementUpdate(const Caller& caller,
                                               const flight_sql::PreparedStatementUpdate& command,
                                               wire::FlightMessageReader* /*reader*/) override {
    ARROW_RETURN_NOT_OK(CheckMayWrite(SqlCaller::Of(caller).call));
    ARROW_ASSIGN_OR_RAISE(const Handle handle, Handle::Parse(command.prepared_statement_handle));
    ARROW_ASSIGN_OR_RAISE(auto rows, ReceiveParameters(caller));
    if (rows == nullptr)
      rows = arrow::RecordBatch::Make(arrow::schema({}), 0, arrow::ArrayVector());
    const bool is_bound = rows->num_columns() == 0 && !handle.bound.empty();
    ARROW_ASSIGN_OR_RAISE(const auto all,
                          sql::BindEachRow(is_bound ? handle.bound : handle.sql, *rows));
    int64_t changed = 0;
    for (size_t done = 0; const std::string& sql : all) {
      const Result<int64_t> own =
          CommitStatement(server_, SqlCaller::Of(caller).call, sql, all.size() > 1);
      if (done++ > 0)
        ARROW_RETURN_NOT_OK(
            At(Concat("after commits that changed ", changed, " rows"), own.status()));
      ARROW_RETURN_NOT_OK(own);
      changed += *own;
    }
    return changed;
  }

  Result<int64_t> DoPutCommandStatementIngest(const Caller& caller,
                                              const flight_sql::StatementIngest& command,
                                              wire::FlightMessageReader* /*reader*/) override {
    using IfMissing = flight_sql::TableDefinitionOptionsTableNotExistOption;
    using IfThere = flight_sql::TableDefinitionOptionsTableExistsOption;
    Call& call = SqlCaller::Of(caller).call;
    ARROW_RETURN_NOT_OK(CheckMayWrite(call));
    if (command.temporary || command.transaction_id || !command.catalog.value_or("").empty())
      return Unsupported(
          "there are no temporary tables, transactions or catalogs; leave that option out");
    const std::string schema = command.schema.value_or("");
    const Result<std::string> known = server_.lake.FindSqlName(
        schema.empty() ? command.table : Concat(schema, ".", command.table));
    if (!Is(ErrorKind::kNotFound, known.status())) ARROW_RETURN_NOT_OK(known);
    Fields fields;
    fields.Suggest("table",
                   known.ok() ? *known : JoinPath(Join(Split(schema, '.'), "/"), command.table));
    for (const auto& [name, value] : command.options) fields.Suggest(name, value);
    ARROW_ASSIGN_OR_RAISE(Put put, Put::Of(server_, call, std::move(fields)));
    // Its clients cannot send one, and do not end the stream if they fail.
    put.needs_end_marker = false;
    if (put.operation == api::Command::kUpsert) {
      ARROW_ASSIGN_OR_RAISE(const bool has_key,
                            known.ok() ? HasKey(call, *known) : !put.request.options.key.empty());
      if (!has_key) put.operation = api::Command::kAppend;
    }
    const auto [if_missing, if_there] = command.table_definition_options;
    if (if_there == IfThere::kReplace) put.operation = api::Command::kOverwrite;
    if (if_there == IfThere::kFail) put.existence = Put::Existence::kRefused;
    if (if_missing == IfMissing::kFail && (if_there != IfThere::kFail || !known.ok()))
      put.existence = Put::Existence::kRequired;
    ARROW_ASSIGN_OR_RAISE(const WriteResult result,
                          CommitUpload(server_, call, *SqlCaller::Of(caller).upload, put));
    return result.input_rows;
  }

  Described GetFlightInfoCatalogs(const Caller& /*caller*/, const Descriptor& descriptor) override {
    return DescribeListing(SqlSchema::GetCatalogsSchema(), descriptor);
  }
  Listing DoGetCatalogs(const Caller& /*caller*/) override {
    return EmptyListing(SqlSchema::GetCatalogsSchema());
  }

  Described GetFlightInfoSchemas(const Caller& /*caller*/,
                                 const flight_sql::GetDbSchemas& /*command*/,
                                 const Descriptor& descriptor) override {
    return DescribeListing(SqlSchema::GetDbSchemasSchema(), descriptor);
  }
  Listing DoGetDbSchemas(const Caller& /*caller*/,
                         const flight_sql::GetDbSchemas& command) override {
    return ListSchemas(server_.lake, command);
  }

  Described GetFlightInfoTables(const Caller& /*caller*/, const flight_sql::GetTables& command,
                                const Descriptor& descriptor) override {
    return DescribeListing(command.include_schema ? SqlSchema::GetTablesSchemaWithIncludedSchema()
                                                  : SqlSchema::GetTablesSchema(),
                           descriptor);
  }
  Listing DoGetTables(const Caller& /*caller*/, const flight_sql::GetTables& command) override {
    return ListSqlTables(server_.lake, command);
  }

  Described GetFlightInfoTableTypes(const Caller& /*caller*/,
                                    const Descriptor& descriptor) override {
    return DescribeListing(SqlSchema::GetTableTypesSchema(), descriptor);
  }
  Listing DoGetTableTypes(const Caller& /*caller*/) override { return ListTableTypes(); }

  Described GetFlightInfoPrimaryKeys(const Caller& /*caller*/,
                                     const flight_sql::GetPrimaryKeys& /*command*/,
                                     const Descriptor& descriptor) override {
    return DescribeListing(SqlSchema::GetPrimaryKeysSchema(), descriptor);
  }
  Listing DoGetPrimaryKeys(const Caller& /*caller*/,
                           const flight_sql::GetPrimaryKeys& command) override {
    return ListKeyColumns(server_.lake, command.table_ref);
  }

  // No table has a foreign key, but JDBC's tools ask.
  Described GetFlightInfoImportedKeys(const Caller& /*caller*/,
                                      const flight_sql::GetImportedKeys& /*command*/,
                                      const Descriptor& descriptor) override {
    return DescribeListing(SqlSchema::GetImportedKeysSchema(), descriptor);
  }
  Listing DoGetImportedKeys(const Caller& /*caller*/,
                            const flight_sql::GetImportedKeys& /*command*/) override {
    return EmptyListing(SqlSchema::GetImportedKeysSchema());
  }
  Described GetFlightInfoExportedKeys(const Caller& /*caller*/,
                                      const flight_sql::GetExportedKeys& /*command*/,
                                      const Descriptor& descriptor) override {
    return DescribeListing(SqlSchema::GetExportedKeysSchema(), descriptor);
  }
  Listing DoGetExportedKeys(const Caller& /*caller*/,
                            const flight_sql::GetExportedKeys& /*command*/) override {
    return EmptyListing(SqlSchema::GetExportedKeysSchema());
  }

 private:
  using SqlSchema = flight_sql::SqlSchema;

  // The command is its own ticket.
  static Described DescribeListing(const std::shared_ptr<arrow::Schema>& schema,
                                   const Descriptor& descriptor) {
    ARROW_ASSIGN_OR_RAISE(
        auto info,
        wire::FlightInfo::Make(*schema, descriptor,
                               {{wire::Ticket(descriptor.cmd), {}, std::nullopt, ""}}, -1, -1));
    return std::make_unique<wire::FlightInfo>(std::move(info));
  }

  // Null if the upload has no schema.
  static Result<std::shared_ptr<arrow::RecordBatch>> ReceiveParameters(const Caller& caller) {
    ARROW_ASSIGN_OR_RAISE(const auto batches, SqlCaller::Of(caller).upload->Receive(
                                                  /*needs_end_marker=*/false, kMostRequestBytes));
    if (batches == nullptr) return nullptr;
    ARROW_ASSIGN_OR_RAISE(const auto table, batches->ToTable());
    return table->CombineChunksToBatch(MemoryBudget::OfProcess().pool());
  }

  Result<bool> HasKey(const Call& call, const std::string& name) const {
    ARROW_ASSIGN_OR_RAISE(const Table table, server_.lake.OpenTable(name, call.stop.get_token()));
    ARROW_ASSIGN_OR_RAISE(const api::TableOutline outline, api::OutlineOf(table));
    return !outline.key.empty();
  }

  Result<sql::Prepared> Prepare(const Caller& caller, const std::string& text) const {
    return sql::Prepare(text, [&](const std::string& with_nulls) -> Result<sql::QueryPlan> {
      if (const Call& call = SqlCaller::Of(caller).call; IsStatement(with_nulls)) {
        ARROW_RETURN_NOT_OK(CheckMayWrite(call));
        ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass pass, server_.WaitToPlan(call));
        return statements::Check(with_nulls, TablesOf(server_, call),
                                 MemoryBudget::OfProcess().pool());
      }
      ARROW_ASSIGN_OR_RAISE(const query::PlannedQuery query,
                            PlanSql(server_, SqlCaller::Of(caller).call, with_nulls));
      return query.plan();
    });
  }

  ServerState& server_;
};

FlightSql::FlightSql(ServerState& server, bool is_read_only)
    : commands_(std::make_unique<Commands>(server, is_read_only)) {}

FlightSql::~FlightSql() = default;

Result<wire::FlightInfo> FlightSql::Describe(Call& call, const Descriptor& descriptor) const {
  std::unique_ptr<wire::FlightInfo> info;
  ARROW_RETURN_NOT_OK(commands_->GetFlightInfo(SqlCaller(call), descriptor, &info));
  return std::move(*info);
}

Status FlightSql::Send(Call& call, const wire::Ticket& ticket) const {
  std::unique_ptr<wire::FlightDataStream> stream;
  ARROW_RETURN_NOT_OK(commands_->DoGet(SqlCaller(call), ticket, &stream));
  for (auto payload = stream->GetSchemaPayload();; payload = stream->Next()) {
    ARROW_RETURN_NOT_OK(payload);
    if (payload->ipc_message.metadata == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(BufferPtr message, EncodePayload(payload->ipc_message));
    ARROW_RETURN_NOT_OK(call.Write(std::move(message)));
  }
}

Status FlightSql::Receive(Call& call, Upload& upload) const {
  return commands_->DoPut(SqlCaller(call, &upload),
                          std::make_unique<DescriptorOnly>(upload.descriptor()),
                          std::make_unique<PutResults>(call));
}

Status FlightSql::Act(Call& call, const wire::Action& action) const {
  std::unique_ptr<wire::ResultStream> results;
  ARROW_RETURN_NOT_OK(commands_->DoAction(SqlCaller(call), action, &results));
  while (results != nullptr) {
    ARROW_ASSIGN_OR_RAISE(const auto result, results->Next());
    if (result == nullptr) break;
    ARROW_RETURN_NOT_OK(Respond(call, *result));
  }
  return Status::OK();
}

std::vector<wire::ActionType> FlightSql::Actions() {
  return {{"CreatePreparedStatement", "Of Flight SQL"},
          {"ClosePreparedStatement", "Of Flight SQL"},
          {"CloseSession", "Of Flight SQL"}};
}

}  // namespace weir::flight
