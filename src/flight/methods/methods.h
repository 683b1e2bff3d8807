#pragma once

#include <arrow/flight/sql/server.h>

#include "distributed/read_parts.h"
#include "flight/server_state.h"
#include "query/run_query.h"

namespace weir::flight {

// What a ticket or a descriptor asks to read. The server keeps nothing about either.
struct Wanted {
  std::string sql;  // If so, it has nothing else.
  std::string table;
  distributed::ReadPart part;
  std::optional<int64_t> endpoints;

  // A JSON object, or a table's name.
  static Result<Wanted> Parse(const std::string& text);
  static Result<Wanted> Of(const wire::FlightDescriptor& descriptor);
  std::string ToTicket() const;
};

// Whether a ticket or a command is one of Flight SQL's, which are protobuf's Any.
bool IsFlightSql(std::string_view bytes);

// Those whose names start with `prefix`, each with a ticket for whatever its rows are when it is
// used.
Status ListTables(ServerState& server, Call& call, const std::string& prefix);

// The lake's tables, by the names that SQL has for them. The arguments must outlive the result.
query::NamedSources TablesOf(const ServerState& server, const Call& call);
Result<query::PlannedQuery> PlanSql(ServerState& server, const Call& call, const std::string& sql);
Result<wire::FlightInfo> DescribeRead(ServerState& server, Call& call, const Wanted& wanted,
                                      const wire::FlightDescriptor& descriptor);
Status SendRows(ServerState& server, Call& call, const Wanted& wanted);

std::vector<wire::ActionType> OwnActions();

// The one result of such an action.
Result<std::string> RunAction(ServerState& server, Call& call, const wire::Action& action);

// Flight SQL's listings. There is no catalog. A table's schema is its folder, with dots for
// slashes.

namespace flight_sql = arrow::flight::sql;
using Listing = Result<std::unique_ptr<arrow::flight::FlightDataStream>>;

Listing EmptyListing(const std::shared_ptr<arrow::Schema>& schema);
Listing ListTableTypes();
Listing ListSchemas(const api::Lake& lake, const flight_sql::GetDbSchemas& wanted);
Listing ListSqlTables(const api::Lake& lake, const flight_sql::GetTables& wanted);
Listing ListKeyColumns(const api::Lake& lake, const flight_sql::TableRef& wanted);

}  // namespace weir::flight
