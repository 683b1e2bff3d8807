#include "flight/metrics.h"

namespace weir::flight {

Metrics::Metrics()
    : calls_(AddCounters("weir_calls_total", "Calls that have ended")),
      waited_(
          AddCounters("weir_client_wait_seconds_total", "How long they waited for their clients")),
      rows_(AddCounters("weir_rows_total", "The rows that they sent or committed")),
      bytes_(AddCounters("weir_bytes_total", "The bytes that they sent and received")),
      timed_out_(
          AddCounters("weir_streams_timed_out_total", "Calls whose clients were not ready in time")
              .Add({})),
      rows_made(
          AddCounters("weir_scan_rows_total", "Rows that scans have made ready to send").Add({})),
      suspensions(
          AddCounters("weir_scan_suspensions_total", "Open file slices that a stream gave up")
              .Add({})),
      rewinds(AddCounters("weir_scan_rewinds_total", "Times that a stream gave up its read-ahead")
                  .Add({})) {}

void Metrics::CountCall(const std::string& method, std::string_view outcome,
                        const CallRecord& record) {
  calls_.Add({{"method", method}, {"outcome", std::string(outcome)}}).Increment();
  waited_.Add({{"method", method}}).Increment(std::chrono::duration<double>(record.waited).count());
  rows_.Add({{"method", method}}).Increment(static_cast<double>(record.rows));
  bytes_.Add({{"method", method}}).Increment(static_cast<double>(record.bytes));
  if (record.has_timed_out) timed_out_.Increment();
}

}  // namespace weir::flight
