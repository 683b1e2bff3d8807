#pragma once

#include "api/lake.h"
#include "api/reports.h"
#include "flight/semaphore.h"
#include "flight/streams/scan_scheduler.h"

namespace weir::flight {

// Keeps the layout of the server's machine from its clients. The log has the texts as they were.
class Redaction {
 public:
  Redaction(std::string root, std::string spill_folder)
      : root_(std::move(root)), spill_folder_(std::move(spill_folder)) {}

  // Paths beneath the root start from there, as the names of tables do.
  std::string Text(std::string text) const;
  // The same for all of its texts.
  api::Report Json(api::Report report) const;

 private:
  std::string root_;
  std::string spill_folder_;
};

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
