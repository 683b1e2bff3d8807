#pragma once

#include <memory>

#include "base/clock.h"
#include "base/executor.h"
#include "base/random.h"
#include "memory/workspace.h"
#include "storage/storage.h"

namespace weir {

// All that the engine takes from the world around it, so that tests can count or fail each call.
struct Context {
  std::shared_ptr<Storage> storage;
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Random> random;
  std::shared_ptr<Executor> executor;
  MemoryBudget* budget = nullptr;
  std::shared_ptr<Workspace> work;  // Null outside a read or a write.

  arrow::MemoryPool* pool() const { return budget->pool(); }
  const WorkSizes& sizes() const { return work->sizes(); }

  // A copy for one read or write.
  Context WithWorkspace() const {
    Context copy = *this;
    copy.work = std::make_shared<Workspace>(*budget, *executor);
    return copy;
  }
};

}  // namespace weir
