#include "flight/service.h"

#include "base/text.h"
#include "flight/methods/methods.h"
#include "flight/methods/writes.h"
#include "monitor/event_log.h"

namespace weir::flight {
namespace {

constexpr std::array<std::string_view, 8> kMethods = {"Handshake", "ListFlights", "GetFlightInfo",
                                                      "GetSchema", "DoGet",       "DoPut",
                                                      "DoAction",  "ListActions"};

bool IsServed(const std::string& method) { return std::ranges::count(kMethods, method) > 0; }
bool IsStream(const Call& call) { return call.method() == "DoGet" || call.method() == "DoPut"; }

Status ListActions(Call& call) {
  for (const auto& actions : {OwnActions(), FlightSql::Actions()}) {
    for (const wire::ActionType& action : actions) ARROW_RETURN_NOT_OK(Respond(call, action));
  }
  return Status::OK();
}

}  // namespace

CallHandler Service::handler() {
  return {std::bind_front(&Service::Admit, this), std::bind_front(&Service::Serve, this),
          std::bind_front(&Service::Record, this),
          [this](const Status& status) { return server_.redaction.Text(status.message()); }};
}

// Each call that is counted here is taken off again when it is recorded.
Status Service::Admit(Call& call) {
  const int64_t count = ++(IsStream(call) ? streams_ : short_calls_);
  ARROW_ASSIGN_OR_RAISE(const bool may_write, tokens_.Check(call));
  call.may_write = may_write && !is_read_only_;
  if (!IsServed(call.method()))
    return Unsupported("the server has no method ", Quoted(call.method()));
  if (IsStream(call) && count > 2 * server_.limits.most_streams)
    return Unavailable(
        "the server has as many streams running and waiting as it may (weir.flight.max_streams)");
  if (!IsStream(call) && count > kMostShortCalls)
    return Unavailable("the server has ", kMostShortCalls, " calls running");
  return Status::OK();
}

Status Service::Serve(Call& call) {
  const std::string method = call.method();
  if (IsStream(call)) {
    ARROW_ASSIGN_OR_RAISE(const Semaphore::Pass place,
                          AwaitTurn(server_.streams, call, server_.limits.ready_timeout,
                                    "streams (weir.flight.max_streams)"));
    return method == "DoGet" ? Get(call) : Put(call);
  }
  if (method == "Handshake") {
    if (!tokens_.empty()) call.AddHeader("authorization", "Bearer " + TokenOf(call));
    return Status::OK();
  }
  if (method == "ListFlights") {
    ARROW_ASSIGN_OR_RAISE(const auto criteria, ReadRequest<wire::Criteria>(call));
    return ListTables(server_, call, criteria.expression);
  }
  if (method == "ListActions") return ListActions(call);
  return method == "DoAction" ? Act(call) : Describe(call);
}

Status Service::Describe(Call& call) {
  ARROW_ASSIGN_OR_RAISE(const auto descriptor, ReadRequest<wire::FlightDescriptor>(call));
  const auto describe = [&]() -> Result<wire::FlightInfo> {
    if (IsFlightSql(descriptor.cmd)) return sql_.Describe(call, descriptor);
    ARROW_ASSIGN_OR_RAISE(const Wanted wanted, Wanted::Of(descriptor));
    return DescribeRead(server_, call, wanted, descriptor);
  };
  ARROW_ASSIGN_OR_RAISE(const wire::FlightInfo info, describe());
  return call.method() == "GetSchema" ? Respond(call, wire::SchemaResult(info.serialized_schema()))
                                      : Respond(call, info);
}

Status Service::Get(Call& call) {
  ARROW_ASSIGN_OR_RAISE(const auto ticket, ReadRequest<wire::Ticket>(call));
  if (IsFlightSql(ticket.ticket)) return sql_.Send(call, ticket);
  ARROW_ASSIGN_OR_RAISE(const Wanted wanted, Wanted::Parse(ticket.ticket));
  return SendRows(server_, call, wanted);
}

Status Service::Put(Call& call) {
  ARROW_ASSIGN_OR_RAISE(const auto upload, Upload::Begin(server_, call));
  return IsFlightSql(upload->descriptor().cmd) ? sql_.Receive(call, *upload)
                                               : ServePlainUpload(server_, call, *upload);
}

Status Service::Act(Call& call) {
  ARROW_ASSIGN_OR_RAISE(const auto action, ReadRequest<wire::Action>(call));
  const auto is_among = [&](const std::vector<wire::ActionType>& actions) {
    return std::ranges::count(actions, action.type, &wire::ActionType::type) > 0;
  };
  if (is_among(FlightSql::Actions())) return sql_.Act(call, action);
  if (!is_among(OwnActions()))
    return Unsupported("there is no action ", Quoted(action.type), "; ListActions has them");
  call.record.action = action.type;
  ARROW_ASSIGN_OR_RAISE(std::string result, RunAction(server_, call, action));
  return Respond(call, wire::Result(arrow::Buffer::FromString(std::move(result))));
}

void Service::Record(Call& call, const Status& status, std::string_view outcome, double seconds) {
  constexpr size_t kMostTextBytes = 2000;
  --(IsStream(call) ? streams_ : short_calls_);
  const CallRecord& record = call.record;
  // A client must not be able to make up labels without end.
  const std::string method = IsServed(call.method()) ? call.method() : "other";
  server_.metrics->CountCall(method, outcome, record);
  if (status.ok() && (record.action == "health" || record.action == "metrics")) return;
  api::Report fields = {{"method", method}, {"outcome", outcome}, {"peer", call.peer()}};
  for (const auto& [name, text] : {std::pair{"action", record.action},
                                   {"table", record.table},
                                   {"instant", record.instant},
                                   {"message", status.message()}}) {
    if (!text.empty()) fields[name] = Leading(text, kMostTextBytes);
  }
  fields.update({{"rows", record.rows},
                 {"bytes", record.bytes},
                 {"seconds", seconds},
                 {"waited_seconds", std::chrono::duration<double>(record.waited).count()}});
  monitor::LogEvent(status.ok() || status.IsCancelled() ? LogLevel::kInfo : LogLevel::kWarning,
                    "call", fields);
}

}  // namespace weir::flight
