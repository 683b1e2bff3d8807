#include "flight/metrics.h"

#include <prometheus/text_serializer.h>

#include "memory/budget.h"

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
                  .Add({})) {
  MemoryBudget& budget = MemoryBudget::OfProcess();
  Watch("weir_memory_limit_bytes", "The budget", [&] { return budget.limit_bytes(); });
  Watch("weir_memory_used_bytes", "What the budget counts", [&] { return budget.used_bytes(); });
  Watch("weir_memory_resident_bytes", "The process's RSS", ResidentBytes);
  Watch("weir_memory_pressure", "0 low, 1 moderate, 2 high, 3 critical",
        [&] { return static_cast<int64_t>(budget.pressure()); });
  Watch("weir_spill_bytes", "What is on scratch disk",
        [&] { return budget.spill_space().used_bytes(); });
  Watch("weir_spilled_bytes_total", "All that has gone there",
        [&] { return budget.spill_space().ever_used_bytes(); });
}

Metrics::Counters& Metrics::AddCounters(const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
}

void Metrics::Watch(std::string name, std::string help, std::function<int64_t()> value) {
  watched_.push_back({std::move(name), std::move(help), std::move(value)});
}

void Metrics::CountCall(const std::string& method, std::string_view outcome,
                        const CallRecord& record) {
  calls_.Add({{"method", method}, {"outcome", std::string(outcome)}}).Increment();
  waited_.Add({{"method", method}}).Increment(std::chrono::duration<double>(record.waited).count());
  rows_.Add({{"method", method}}).Increment(static_cast<double>(record.rows));
  bytes_.Add({{"method", method}}).Increment(static_cast<double>(record.bytes));
  if (record.has_timed_out) timed_out_.Increment();
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  std::vector<prometheus::MetricFamily> families = registry_.Collect();
  for (const auto& [name, help, value] : watched_) {
    prometheus::ClientMetric sample;
    sample.counter.value = sample.gauge.value = static_cast<double>(value());
    families.push_back(
        {name,
         help,
         name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
         {sample}});
  }
  return families;
}

std::string Metrics::Text() const { return prometheus::TextSerializer().Serialize(Collect()); }

}  // namespace weir::flight
