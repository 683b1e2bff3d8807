#pragma once

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/registry.h>

#include "base/errors.h"

namespace weir::monitor {

// What a process tells Prometheus, starting with its memory. Thread-safe, once all are added.
class Metrics : public prometheus::Collectable {
 public:
  using Counters = prometheus::Family<prometheus::Counter>;

  Metrics();

  Counters& AddCounters(const std::string& name, const std::string& help);
  // Adds a metric whose value is looked up on demand. A name that ends in _total is a counter.
  void Watch(std::string name, std::string help, std::function<double()> value);

  std::vector<prometheus::MetricFamily> Collect() const override;
  std::string Text() const;

 private:
  struct Watched {
    std::string name;
    std::string help;
    std::function<double()> value;
  };

  prometheus::Registry registry_;
  std::vector<Watched> watched_;
};

// Answers Prometheus over HTTP, for as long as it lives.
struct MetricsEndpoint {
  // With an empty `address` it listens nowhere, and has no URL.
  static Result<MetricsEndpoint> Open(const std::string& address,
                                      const std::shared_ptr<Metrics>& metrics);

  std::string url;
  std::unique_ptr<prometheus::Exposer> exposer;
};

}  // namespace weir::monitor
