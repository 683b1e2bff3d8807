#pragma once

#include "flight/transport/call.h"
#include "monitor/metrics.h"

namespace weir::flight {

// The server's own metrics.
class Metrics : public monitor::Metrics {
 public:
  Metrics();

  void CountCall(const std::string& method, std::string_view outcome, const CallRecord& record);

 private:
  Counters& calls_;
  Counters& waited_;
  Counters& rows_;
  Counters& bytes_;
  prometheus::Counter& timed_out_;

 public:
  prometheus::Counter& rows_made;
  prometheus::Counter& suspensions;
  prometheus::Counter& rewinds;
};

}  // namespace weir::flight
