#pragma once

#include "api/lake.h"
#include "flight/redaction.h"
#include "flight/semaphore.h"
#include "flight/streams/scan_scheduler.h"

namespace weir::flight {

// What all calls share. Thread-safe.
class ServerState {
 public:
  ServerState(api::Lake tables, const Limits& given);

  // Listing files takes memory that only this bounds.
  Result<Semaphore::Pass> WaitToPlan(const Call& call);

  const api::Lake lake;
  const Limits limits;
  const Redaction redaction{lake.root(), MemoryBudget::OfProcess().spill_space().folder()};
  const std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>();
  StreamPool pool;
  Semaphore streams;
  Semaphore queries;
  Semaphore receiving;  // In bytes.
  ScanScheduler scans;
  // Writes to one table would mostly have to be repeated if they did not take turns.
  TableSemaphore writes;
  TableSemaphore actions;

 private:
  Semaphore plans_;
};

}  // namespace weir::flight
