#include "flight/reads.h"

#include "flight/query_stream.h"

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

Result<Download> StartScan(Site& site, const Call& call, const Context& table,
                           const std::function<Result<ReadTasks>(const Context&)>& plan) {
  ARROW_ASSIGN_OR_RAISE(const Gate::Pass pass, site.WaitToPlan(call));
  ARROW_ASSIGN_OR_RAISE(ReadTasks tasks, plan(site.scans.ContextFor(table)));
  Download download{tasks.schema};
  ARROW_ASSIGN_OR_RAISE(download.rows, site.scans.Start(table, std::move(tasks)));
  return download;
}

Result<Download> StartDownload(Site& site, Call& call, const Wanted& wanted) {
  if (wanted.sql.empty()) {
    call.record.table = wanted.table;
    ARROW_ASSIGN_OR_RAISE(const Table table,
                          site.lake.OpenTable(wanted.table, call.stop.get_token()));
    return StartScan(site, call, TableFactory::PartsOf(table).first,
                     [&](const Context& context) { return PlanPart(table, context, wanted.part); });
  }
  ARROW_ASSIGN_OR_RAISE(const views::PlannedQuery query, PlanSql(site, call, wanted.sql));
  call.record.table = Join({query.plan().tables.begin(), query.plan().tables.end()}, ",");
  if (query.is_row_by_row())
    return StartScan(site, call, query.context_of_table(),
                     [&](const Context& context) { return query.Tasks(context); });
  ARROW_ASSIGN_OR_RAISE(auto rows, StartQuery(query, site.limits, site.queries, site.pool, call));
  return Download{query.plan().schema(), std::move(rows)};
}

Status SendDownload(const Site& site, Call& call, const Download& download) {
  ARROW_ASSIGN_OR_RAISE(BufferPtr schema, EncodeSchema(*download.schema));
  ARROW_RETURN_NOT_OK(call.Write(std::move(schema)));
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<Message> message, download.rows->Next());
    if (!message) return Status::OK();
    // The pool has room for an ordinary message of each stream, but not for one of a large row.
    const bool is_large = message->bytes->size() > site.limits.message_bytes() * 5 / 4;
    const auto make_way = [&](SteadyClock::duration waited, bool /*is_silent*/) {
      if (waited >= kMostTimeInTheWay &&
          (download.rows->IsInTheWay() || (is_large && site.pool.IsStuck())))
        return Unavailable("the client has stalled, and others need what its stream holds");
      return Status::OK();
    };
    ARROW_RETURN_NOT_OK(call.Write(std::move(message->bytes), make_way));
    call.record.rows += message->rows;
  }
}

}  // namespace

Status ListTables(Site& site, Call& call, const std::string& prefix) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> names, site.lake.List());
  for (const std::string& name : names) {
    if (!name.starts_with(prefix)) continue;
    ARROW_ASSIGN_OR_RAISE(const Table table, site.lake.OpenTable(name, call.stop.get_token()));
    // One that cannot be read is listed without columns, and says why when it is asked for.
    const TableOutline outline = OutlineOf(table).ValueOr(TableOutline{arrow::schema({})});
    ARROW_ASSIGN_OR_RAISE(
        const auto info,
        wire::FlightInfo::Make(*outline.schema, wire::FlightDescriptor::Path(Split(name, '/')),
                               {EndpointOf({.table = name})}, kUnknownCount, kUnknownCount));
    ARROW_RETURN_NOT_OK(Respond(call, info));
  }
  return Status::OK();
}

Result<views::PlannedQuery> PlanSql(Site& site, const Call& call, const std::string& sql) {
  ARROW_ASSIGN_OR_RAISE(const Gate::Pass pass, site.WaitToPlan(call));
  std::map<std::string, std::string> found;
  const auto find = [&](const std::string& text) -> Result<std::string> {
    if (!found.contains(text)) ARROW_RETURN_NOT_OK(site.lake.FindSqlName(text).Value(&found[text]));
    return found[text];
  };
  const auto open = [&](const std::string& name) {
    return site.lake.OpenTable(name, call.stop.get_token());
  };
  return views::PlannedQuery::Make(sql, find, open, MemoryBudget::OfProcess().pool());
}

Result<wire::FlightInfo> DescribeRead(Site& site, Call& call, const Wanted& wanted,
                                      const wire::FlightDescriptor& descriptor) {
  if (!wanted.sql.empty()) {
    ARROW_ASSIGN_OR_RAISE(const views::PlannedQuery query, PlanSql(site, call, wanted.sql));
    return wire::FlightInfo::Make(*query.plan().schema(), descriptor, {EndpointOf(wanted)},
                                  kUnknownCount, kUnknownCount, /*ordered=*/true);
  }
  if (wanted.part.is_pinned) return InvalidInput("this is a ticket; give it to DoGet");
  call.record.table = wanted.table;
  ARROW_ASSIGN_OR_RAISE(const Table table,
                        site.lake.OpenTable(wanted.table, call.stop.get_token()));
  ARROW_ASSIGN_OR_RAISE(const Gate::Pass pass, site.WaitToPlan(call));
  const auto most =
      static_cast<int>(std::max<int64_t>(wanted.endpoints.value_or(kUsualEndpoints), 1));
  ARROW_ASSIGN_OR_RAISE(const ReadSplit split, SplitRead(table, wanted.part, most));
  std::vector<wire::FlightEndpoint> endpoints;
  endpoints.reserve(split.parts.size());
  for (const ReadPart& part : split.parts)
    endpoints.push_back(EndpointOf({.table = wanted.table, .part = part}));
  return wire::FlightInfo::Make(*split.schema, descriptor, endpoints, kUnknownCount, kUnknownCount,
                                /*ordered=*/wanted.part.changes);
}

Status SendRows(Site& site, Call& call, const Wanted& wanted) {
  ARROW_ASSIGN_OR_RAISE(const Download download, StartDownload(site, call, wanted));
  const Status sent = SendDownload(site, call, download);
  // A client that has stalled is still told what would have ended its stream.
  const Status failure = download.rows->failure();
  return call.record.has_timed_out && !failure.ok() ? failure : sent;
}

}  // namespace weir::flight
