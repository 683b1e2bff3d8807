#pragma once

#include "flight/gate.h"
#include "flight/scan_scheduler.h"

namespace weir::flight {

// What all calls share. Thread-safe.
class Site {
 public:
  Site(Lake tables, const Limits& given);

  // Waits, for as long as it takes, until the call may change the table. Writes to one table take
  // turns, since they would mostly have to be repeated.
  Result<Gate::Pass> WaitToChange(const Call& call, const std::string& table);
  // Listing files takes memory that only this bounds.
  Result<Gate::Pass> WaitToPlan(const Call& call);

  const Lake lake;
  const Limits limits;
  const std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>();
  StreamPool pool;
  Gate streams;
  Gate queries;
  Gate receiving;  // In bytes.
  ScanScheduler scans;

 private:
  Gate plans_;
  Gate changes_;
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<Gate>> tables_;
};

}  // namespace weir::flight
