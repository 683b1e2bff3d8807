#pragma once

#include "flight/semaphore.h"
#include "flight/streams/stream_pool.h"
#include "query/run_query.h"

namespace weir::flight {

// The answer to a query that joins, aggregates or sorts, worked out on threads of its own. It
// cannot be started again in the middle. So if its client is behind while others wait for its turn
// at `queries` or for memory, it runs on up to the threshold, to disk, in the hope of ending.
Result<std::unique_ptr<Outflow>> StartQuery(query::PlannedQuery query, const Limits& limits,
                                            Semaphore& queries, StreamPool& pool, Call& call);

}  // namespace weir::flight
