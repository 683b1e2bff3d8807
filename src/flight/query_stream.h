#pragma once

#include "flight/gate.h"
#include "flight/stream_pool.h"

namespace weir::flight {

// The answer to a query that joins, aggregates or sorts, worked out on threads of its own. It
// cannot be started again in the middle. So if its client stalls while others wait for its turn at
// `gate` or for memory, it runs to its end, into memory that can be spilled.
Result<std::unique_ptr<Outflow>> StartQuery(views::PlannedQuery query, const Limits& limits,
                                            Gate& gate, StreamPool& pool, Call& call);

}  // namespace weir::flight
