#include "base/text.h"
#include "flight/methods/methods.h"
#include "flight/streams/query_stream.h"
#include "weir/statement.h"

namespace weir::flight {
namespace {

constexpr int64_t kUnknownCount = -1;
constexpr int64_t kUsualEndpoints = 4;

// Without a location, it is on the server that gave it.
wire::FlightEndpoint EndpointOf(const Wanted& wanted) {
  return {wire::Ticket(wanted.ToTicket()), {}, std::nullopt, ""};
}

struct Download {
  std::shared_ptr<arrow::Schema> schema;
  std::unique_ptr<Outflow> rows;
};

Result<Download> StartScan(ServerState& server, const Call& call, const Context& table,
                           const std::function<Result<scan::ReadTasks>(const Context&)>& plan) {
  ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass pass, server.WaitToPlan(call));
  ARROW_ASSIGN_OR_RAISE(scan::ReadTasks tasks, plan(server.scans.ContextFor(table)));
  Download download{tasks.schema};
  ARROW_ASSIGN_OR_RAISE(download.rows, server.scans.Start(table, std::move(tasks)));
  return download;
}

Result<Download> StartDownload(ServerState& server, Call& call, const Wanted& wanted) {
  if (wanted.sql.empty()) {
    call.record.table = wanted.table;
    ARROW_ASSIGN_OR_RAISE(const Table table,
                          server.lake.OpenTable(wanted.table, call.stop.get_token()));
    return StartScan(
        server, call, engine::Engine::Of(table).context().WithWorkspace(),
        [&](const Context& context) { return distributed::PlanPart(table, context, wanted.part); });
  }
  ARROW_ASSIGN_OR_RAISE(const query::PlannedQuery query, PlanSql(server, call, wanted.sql));
  call.record.table = Join({query.plan().tables.begin(), query.plan().tables.end()}, ",");
  if (query.is_row_by_row())
    return StartScan(server, call, query.context_of_table(),
                     [&](const Context& context) { return query.Tasks(context); });
  ARROW_ASSIGN_OR_RAISE(auto rows,
                        StartQuery(query, server.limits, server.queries, server.pool, call));
  return Download{query.plan().schema(), std::move(rows)};
}

Status SendDownload(const ServerState& server, Call& call, const Download& download) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr schema, EncodeSchema(*download.schema));
  ARROW_RETURN_NOT_OK(call.Write(std::move(schema)));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Message> message, download.rows->Next());
    if (!message) return Status::OK();
    // The pool has room for an ordinary message of each stream, but not for one of a large row.
    const bool is_large = message->bytes->size() > server.limits.message_bytes() * 5 / 4;
    const auto make_way = [&](SteadyClock::duration waited, bool /*is_silent*/) {
      if (waited >= kMostTimeInTheWay &&
          (download.rows->IsInTheWay() || (is_large && server.pool.IsStuck())))
        return Unavailable("the client has stalled, and others need what its stream holds");
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(call.Write(std::move(message->bytes), make_way));
    call.record.rows += message->rows;
  }
}

}  // namespace

Status ListTables(ServerState& server, Call& call, const std::string& prefix) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> names, server.lake.List());
  for (const std::string& name : names) {
    if (!name.starts_with(prefix)) continue;
    ARROW_ASSIGN_OR_RAISE(const Table table, server.lake.OpenTable(name, call.stop.get_token()));
    // One that cannot be read is listed without columns, and says why when it is asked for.
    const api::TableOutline outline =
        api::OutlineOf(table).ValueOr(api::TableOutline{arrow::schema({})});
    ARROW_ASSIGN_OR_RAISE(
        const auto info,
        wire::FlightInfo::Make(*outline.schema, wire::FlightDescriptor::Path(Split(name, '/')),
                               {EndpointOf({.table = name})}, kUnknownCount, kUnknownCount));
    ARROW_RETURN_NOT_OK(Respond(call, info));
  }
  return Status::OK();
}

query::NamedSources TablesOf(const ServerState& server, const Call& call) {
  const auto find = [&server, found = std::make_shared<std::map<std::string, std::string>>()](
                        const std::string& text) -> Result<std::string> {
    if (const auto known = found->find(text); known != found->end()) return known->second;
    ARROW_ASSIGN_OR_RAISE(const std::string name, server.lake.FindSqlName(text));
    return (*found)[text] = name;
  };
  const auto open = [&server, &call](const std::string& name) {
    return server.lake.OpenTable(name, call.stop.get_token()).Map([](const Table& table) {
      return engine::Engine::Of(table);
    });
  };
  return {find, open};
}

Result<query::PlannedQuery> PlanSql(ServerState& server, const Call& call, const std::string& sql) {
  if (IsStatement(sql)) return InvalidInput("this SQL changes a table; send it by Flight SQL");
  ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass pass, server.WaitToPlan(call));
  const auto [find, open] = TablesOf(server, call);
  return query::PlannedQuery::Make(sql, find, open, MemoryBudget::OfProcess().pool());
}

Result<wire::FlightInfo> DescribeRead(ServerState& server, Call& call, const Wanted& wanted,
                                      const wire::FlightDescriptor& descriptor) {
  if (!wanted.sql.empty()) {
    ARROW_ASSIGN_OR_RAISE(const query::PlannedQuery query, PlanSql(server, call, wanted.sql));
    return wire::FlightInfo::Make(*query.plan().schema(), descriptor, {EndpointOf(wanted)},
                                  kUnknownCount, kUnknownCount, /*ordered=*/true);
  }
  if (wanted.part.is_pinned) return InvalidInput("this is a ticket; give it to DoGet");
  call.record.table = wanted.table;
  ARROW_ASSIGN_OR_RAISE(const Table table,
                        server.lake.OpenTable(wanted.table, call.stop.get_token()));
  ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass pass, server.WaitToPlan(call));
  const auto most =
      static_cast<int>(std::max<int64_t>(wanted.endpoints.value_or(kUsualEndpoints), 1));
  ARROW_ASSIGN_OR_RAISE(const distributed::ReadSplit split,
                        distributed::SplitRead(table, wanted.part, most));
  std::vector<wire::FlightEndpoint> endpoints;
  endpoints.reserve(split.parts.size());
  for (const distributed::ReadPart& part : split.parts)
    endpoints.push_back(EndpointOf({.table = wanted.table, .part = part}));
  return wire::FlightInfo::Make(*split.schema, descriptor, endpoints, kUnknownCount, kUnknownCount,
                                /*ordered=*/wanted.part.changes);
}

Status SendRows(ServerState& server, Call& call, const Wanted& wanted) {
  ARROW_ASSIGN_OR_RAISE(const Download download, StartDownload(server, call, wanted));
  const Status sent = SendDownload(server, call, download);
  // A client that has stalled is still told what would have ended its stream.
  const Status failure = download.rows->failure();
  return call.record.has_timed_out && !failure.ok() ? failure : sent;
}

}  // namespace weir::flight
