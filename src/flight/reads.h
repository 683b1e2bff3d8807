#pragma once

#include "flight/site.h"
#include "flight/tickets.h"

namespace weir::flight {

// Those whose names start with `prefix`, each with a ticket for whatever its rows are when it is
// used.
Status ListTables(Site& site, Call& call, const std::string& prefix);

Result<views::PlannedQuery> PlanSql(Site& site, const Call& call, const std::string& sql);
Result<wire::FlightInfo> DescribeRead(Site& site, Call& call, const Wanted& wanted,
                                      const wire::FlightDescriptor& descriptor);
Status SendRows(Site& site, Call& call, const Wanted& wanted);

}  // namespace weir::flight
