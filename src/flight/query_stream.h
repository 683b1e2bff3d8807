#pragma once

#include "flight/gate.h"
#include "flight/stream_pool.h"

namespace weir::flight {

// The answer to a query that joins, aggregates or sorts, worked out on threads of its own. It
// cannot be started again in the middle. So if its client is behind while others wait for its turn
// at `gate` or for memory, it runs on up to the threshold, to disk, in the hope of ending.
Result<std::unique_ptr<Outflow>> StartQuery(views::PlannedQuery query, const Limits& limits,
                                            Gate& gate, StreamPool& pool, Call& call);

}  // namespace weir::flight
