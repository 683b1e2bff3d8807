#include "flight/server_state.h"

namespace weir::flight {
namespace {

// On an object store they mostly wait for requests.
int ThreadsForReading(const api::Lake& lake, const Limits& limits) {
  constexpr int kRequestsAtOnce = 16;
  return lake.is_on_object_store() && lake.options().threads == 0
             ? std::max(limits.threads, kRequestsAtOnce)
             : limits.threads;
}

}  // namespace

ServerState::ServerState(api::Lake tables, const Limits& given)
    : lake(std::move(tables)),
      limits(given),
      streams(limits.most_streams),
      queries(std::max(limits.threads, 2)),
      receiving(limits.receiving_bytes()),
      scans(limits, ThreadsForReading(lake, limits), pool, *metrics),
      writes(std::max(limits.threads, 4)),
      actions(std::max(limits.threads, 4)),
      plans_(int64_t{2} * ThreadsForReading(lake, limits)) {
  metrics->Watch("weir_streams_active", "Downloads and uploads that are running",
                 [this] { return streams.taken(); });
  metrics->Watch("weir_streams_waiting", "Those that wait for a place",
                 [this] { return streams.waiting(); });
  metrics->Watch("weir_queries_active", "Queries that join, aggregate or sort",
                 [this] { return queries.taken(); });
  metrics->Watch("weir_stream_pool_bytes", "What streams hold for their clients",
                 [this] { return pool.used_bytes(); });
  metrics->Watch("weir_stream_pool_peak_bytes", "The most that they have held",
                 [this] { return pool.peak_bytes(); });
  metrics->Watch("weir_stream_pool_limit_bytes", "native.allocator.pool.flight.max",
                 [this] { return limits.pool_bytes; });
}

Result<Semaphore::Pass> ServerState::WaitToPlan(const Call& call) {
  return AwaitTurn(plans_, call, std::nullopt, "listings");
}

}  // namespace weir::flight
