#pragma once

#include <arrow/flight/sql/server.h>

#include "front_end.h"

// Flight SQL's listings. There is no catalog. A table's schema is its folder, with dots for
// slashes.
namespace weir::flight {

namespace flight_sql = arrow::flight::sql;
using Listing = Result<std::unique_ptr<arrow::flight::FlightDataStream>>;

Listing EmptyListing(const std::shared_ptr<arrow::Schema>& schema);
Listing ListTableTypes();
Listing ListSchemas(const Lake& lake, const flight_sql::GetDbSchemas& wanted);
Listing ListSqlTables(const Lake& lake, const flight_sql::GetTables& wanted);
Listing ListKeyColumns(const Lake& lake, const flight_sql::TableRef& wanted);

}  // namespace weir::flight
