#pragma once

#include <memory>

#include "base/executor.h"
#include "base/random.h"
#include "base/time.h"
#include "base/units.h"
#include "config/conventions.h"
#include "memory/workspace.h"
#include "storage/storage.h"

namespace weir::inline config {

// All that the engine takes from the world around it, but for waits and their jitter, so that tests
// can count or fail each call.
struct Context {
  std::shared_ptr<Storage> storage;
  std::shared_ptr<Clock> clock;
  std::shared_ptr<Random> random;
  std::shared_ptr<Executor> executor;
  // For listings and other requests that mostly wait. Its threads are the cap on them.
  std::shared_ptr<Executor> fetcher;
  MemoryBudget* budget = nullptr;
  std::shared_ptr<Workspace> work;  // Null outside a read or a write.
  // Those that the caller supplies, for a table that Weir did not create. May be null.
  std::shared_ptr<const Conventions> conventions;
  // Whether files that never change may come from what the process has kept of them.
  bool keeps_files = false;

  arrow::MemoryPool* pool() const { return budget->pool(); }
  const WorkSizes& sizes() const { return work->sizes(); }

  // Null unless reads take round trips, and so are worth making ahead and side by side.
  Executor* remote_fetcher() const { return storage->is_object_store() ? fetcher.get() : nullptr; }

  // Whether tasks wait for requests, and there are more threads to wait on than to compute on.
  bool can_overlap_waits() const {
    return storage->is_object_store() && fetcher->threads() > executor->threads();
  }

  // Whether the tasks of a write of so many bytes wait for requests far longer than they compute.
  bool MostlyWaits(int64_t input_bytes) const {
    return can_overlap_waits() && input_bytes <= 4 * kMiB;
  }

  // Runs steps that do not depend on each other: on an object store, all at once.
  Status SideBySide(std::initializer_list<std::function<Status()>> steps) const {
    return fetcher->ParallelFor(steps.size(), storage->is_object_store() ? std::ssize(steps) : 1,
                                [&](size_t i) { return steps.begin()[i](); });
  }

  // A copy for one read or write.
  Context WithWorkspace() const {
    Context copy = *this;
    copy.work = std::make_shared<Workspace>(*budget, *executor);
    return copy;
  }
};

}  // namespace weir::inline config
