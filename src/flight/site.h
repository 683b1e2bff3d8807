#pragma once

#include "flight/concealment.h"
#include "flight/gate.h"
#include "flight/scan_scheduler.h"

namespace weir::flight {

// What all calls share. Thread-safe.
class Site {
 public:
  Site(Lake tables, const Limits& given);

  // Listing files takes memory that only this bounds.
  Result<Gate::Pass> WaitToPlan(const Call& call);

  const Lake lake;
  const Limits limits;
  const Concealment conceal{lake.root(), MemoryBudget::OfProcess().spill_space().folder()};
  const std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>();
  StreamPool pool;
  Gate streams;
  Gate queries;
  Gate receiving;  // In bytes.
  ScanScheduler scans;
  // Writes to one table would mostly have to be repeated if they did not take turns.
  TableGate writes;
  TableGate actions;

 private:
  Gate plans_;
};

}  // namespace weir::flight
