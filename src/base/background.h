#pragma once

#include <functional>
#include <future>

#include "base/errors.h"
#include "base/profile.h"

namespace weir::inline base {

// One step on a thread of its own, for a request that is to be under way beside another. Unlike the
// body of a loop, it is run even after a request to stop. The destructor waits for it.
class Background {
 public:
  explicit Background(std::function<Status()> step)
      : outcome_(std::async(std::launch::async,
                            ForSameJob([step = std::move(step)] { return Guarded(step); }))) {}

  // Thread-safe.
  Status Wait() const { return std::shared_future(outcome_).get(); }

 private:
  std::shared_future<Status> outcome_;
};

}  // namespace weir::inline base
