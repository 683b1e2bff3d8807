#include "monitor/metrics.h"

#include <prometheus/text_serializer.h>

#include "memory/budget.h"
#include "monitor/address.h"

namespace weir::monitor {

Metrics::Metrics() {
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

void Metrics::Watch(std::string name, std::string help, std::function<double()> value) {
  watched_.push_back({std::move(name), std::move(help), std::move(value)});
}

std::vector<prometheus::MetricFamily> Metrics::Collect() const {
  std::vector<prometheus::MetricFamily> families = registry_.Collect();
  for (const auto& [name, help, value] : watched_) {
    prometheus::ClientMetric sample;
    sample.counter.value = sample.gauge.value = value();
    families.push_back(
        {name,
         help,
         name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge,
         {sample}});
  }
  return families;
}

std::string Metrics::Text() const { return prometheus::TextSerializer().Serialize(Collect()); }

Result<MetricsEndpoint> MetricsEndpoint::Open(const std::string& address,
                                              const std::shared_ptr<Metrics>& metrics) {
  MetricsEndpoint endpoint;
  if (address.empty()) return endpoint;
  ARROW_ASSIGN_OR_RAISE(const Address place, Address::Parse("--metrics-listen", address));
  try {
    endpoint.exposer = std::make_unique<prometheus::Exposer>(Concat(place.host, ":", place.port));
  } catch (const std::exception&) {
    return Status::IOError("cannot listen on ", address,
                           " for metrics; check that it is free and of this machine");
  }
  endpoint.exposer->RegisterCollectable(metrics);
  endpoint.url =
      Concat("http://", place.host, ":", endpoint.exposer->GetListeningPorts().at(0), "/metrics");
  return endpoint;
}

}  // namespace weir::monitor
