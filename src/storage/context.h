#pragma once

#include <memory>

#include "base/clock.h"
#include "base/executor.h"
#include "base/random.h"
#include "memory/budget.h"
#include "storage/storage.h"

namespace weir {

// All that the engine takes from the world around it, so that tests can count or fail each call.
struct Context {
  std::shared_ptr<Storage> storage;
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Random> random;
  std::shared_ptr<Executor> executor;
  MemoryBudget* budget = nullptr;

  arrow::MemoryPool* pool() const { return budget->pool(); }
};

}  // namespace weir
