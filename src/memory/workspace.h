#pragma once

#include <cstdint>

#include "base/executor.h"
#include "memory/budget.h"
#include "memory/spill_file.h"

namespace weir::inline memory {

// How large things may be, in bytes. All follow from one task's share of the budget.
struct WorkSizes {
  int64_t task;       // The working memory of an ordinary task.
  int64_t run;        // A chunk that is sorted at once: it fits the processor's cache.
  int64_t chunk;      // A chunk of a stream.
  int64_t merge;      // The pages that one scan of a spine holds.
  int64_t page;       // A piece of a spilled run.
  int64_t reader;     // The pages that one Parquet reader holds.
  int64_t fetch;      // What one reader fetches ahead from an object store.
  int64_t row_group;  // A row group that is being written.
  int64_t lookup;     // The rows whose keys are looked up at once.

  int64_t share() const { return row_group * 8; }

  static WorkSizes For(const MemoryBudget& budget, int threads);
  static WorkSizes OfShare(int64_t share);
};

// What a row is taken to cost beyond its values, wherever chunks are bounded in bytes. It stands
// for the sort entries, picks and meta columns that narrow rows would otherwise have too many of.
constexpr int64_t kRowOverheadBytes = 64;

// What one read or write has to work with: threads, memory and a file to spill to. The budget must
// outlive it; the executor, its use. Thread-safe.
class Workspace {
 public:
  Workspace(MemoryBudget& budget, Executor& executor)
      : Workspace(budget, executor, WorkSizes::For(budget, executor.threads())) {}
  Workspace(MemoryBudget& budget, Executor& executor, const WorkSizes& sizes)
      : budget_(budget),
        executor_(executor),
        sizes_(sizes),
        spill_file_(std::make_shared<SpillFile>(budget.spill_space())) {}
  // It shares the other's spill file.
  Workspace(const Workspace& other, const WorkSizes& sizes)
      : budget_(other.budget_),
        executor_(other.executor_),
        sizes_(sizes),
        spill_file_(other.spill_file_) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { budget_.ReleaseIdle(); }

  MemoryBudget& budget() const { return budget_; }
  arrow::MemoryPool* pool() const { return budget_.pool(); }
  Executor& executor() const { return executor_; }
  const WorkSizes& sizes() const { return sizes_; }
  SpillFile& spill_file() { return *spill_file_; }

  // A lease for one step of the work: for as many of its tasks as there are threads and room.
  // `task_bytes` matters where it is more than an ordinary task has.
  // `threads`, if given, are those that run the tasks in place of the workspace's.
  Result<Lease> Admit(size_t tasks, int64_t task_bytes = 0, int threads = 0) const;
  // How many tasks that gives while nothing else runs.
  int64_t TasksThatFit(size_t tasks, int64_t task_bytes) const;

 private:
  MemoryBudget& budget_;
  Executor& executor_;
  WorkSizes sizes_;
  std::shared_ptr<SpillFile> spill_file_;
};

}  // namespace weir::inline memory
