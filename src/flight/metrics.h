#pragma once

#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/registry.h>

#include "flight/transport/call.h"

namespace weir::flight {

// What the server tells Prometheus. Thread-safe, once all are added.
class Metrics : public prometheus::Collectable {
 public:
  Metrics();

  // Adds a metric whose value is looked up on demand. A name that ends in _total is a counter.
  void Watch(std::string name, std::string help, std::function<int64_t()> value);
  void CountCall(const std::string& method, std::string_view outcome, const CallRecord& record);

  std::vector<prometheus::MetricFamily> Collect() const override;
  std::string Text() const;

 private:
  struct Watched {
    std::string name;
    std::string help;
    std::function<int64_t()> value;
  };
  using Counters = prometheus::Family<prometheus::Counter>;

  Counters& AddCounters(const std::string& name, const std::string& help);

  prometheus::Registry registry_;
  std::vector<Watched> watched_;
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
