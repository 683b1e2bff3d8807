#pragma once

#include "scan/parallel_reader.h"
#include "scan/snapshot.h"
#include "weir/table.h"
#include "write/job.h"

namespace weir {

struct Table::State {
  Context context;
  Options options;  // As they were given, without what the table stores.
  std::string default_name;
  // If given, the only way to the tables that this one names, such as its views.
  std::function<Result<Table>(const std::string& path)> open_other;

  // A read has threads of its own, since they wait for its consumer. On an object store they mostly
  // wait for requests, so there are more than cores unless their number was chosen.
  Context ForReading() const;

  // Streams the rows of the tasks that `plan` makes of the current snapshot.
  Result<std::shared_ptr<arrow::RecordBatchReader>> StartRead(
      const std::function<Result<ReadTasks>(const Context&, Snapshot)>& plan) const;

  Result<Snapshot> Load() const;
  // With the table's stored options.
  Result<Job> StartJob() const;

  // Calls `use` with the current snapshot, and again with a newer one if it may have failed only
  // because a service took files away meanwhile.
  template <typename Use>
  auto WithSnapshot(const Use& use) const {
    return Guarded([&]() -> decltype(use(Snapshot())) {
      constexpr int kMostAttempts = 10;
      for (int attempt = 1;; ++attempt) {
        ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot, Load());
        auto result = use(snapshot);
        if (attempt == kMostAttempts || !LacksFile(result.status()) ||
            !snapshot.IsOutdated(context))
          return result;
      }
    });
  }

  // Calls `use` with a job on a table that must exist, and that Weir can write to.
  template <typename Use>
  auto WithJob(bool dry_run, const Use& use) const {
    return Guarded([&]() -> decltype(use(std::declval<Job&>())) {
      ARROW_ASSIGN_OR_RAISE(Job job, StartChange(dry_run));
      return use(job);
    });
  }

  // Fails if there is no table, or Weir must not write to it. Call it before the lock, which would
  // leave files in such a folder.
  Result<TableConfig> LoadWritableConfig() const;

 private:
  Result<Job> StartChange(bool dry_run) const;
};

}  // namespace weir
