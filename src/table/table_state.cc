#include "table/table_state.h"

#include "format/config_files.h"
#include "write/adoption.h"
#include "write/write_gate.h"

namespace weir {

Context Table::State::ForReading() const {
  Context own = context;
  const bool waits = context.storage->is_object_store() && options.table.threads == 0;
  own.executor = std::make_shared<Executor>(
      std::max(context.executor->threads(), waits ? context.fetcher->threads() : 1),
      context.executor->cancelled());
  return own.WithWorkspace();
}

Result<std::shared_ptr<arrow::RecordBatchReader>> Table::State::StartRead(
    const std::function<Result<ReadTasks>(const Context&, Snapshot)>& plan) const {
  return WithSnapshot([&](Snapshot snapshot) -> Result<std::shared_ptr<arrow::RecordBatchReader>> {
    Context own = ForReading();
    ARROW_ASSIGN_OR_RAISE(ReadTasks tasks, plan(own, std::move(snapshot)));
    return ReadInParallel(std::move(own), std::move(tasks));
  });
}

Result<Snapshot> Table::State::Load() const { return Snapshot::LoadExisting(context); }

Result<Job> Table::State::StartJob() const {
  ARROW_ASSIGN_OR_RAISE(const SettingMap stored, ReadStoredOptions(*context.storage));
  ARROW_ASSIGN_OR_RAISE(Options merged, ParseOptions(options.table, stored));
  return Job(context.WithWorkspace(), std::move(merged));
}

Result<TableConfig> Table::State::LoadWritableConfig() const {
  ARROW_ASSIGN_OR_RAISE(const std::optional<TableConfig> config, LoadConfig(context));
  if (!config) return NoSuchTable(*context.storage);
  ARROW_RETURN_NOT_OK(At(context.storage->Describe(""),
                         CheckWritable(*config) & CheckOptionsMatch(options, *config)));
  return *config;
}

Result<Job> Table::State::StartChange(bool dry_run) const {
  ARROW_ASSIGN_OR_RAISE(const TableConfig config, LoadWritableConfig());
  ARROW_ASSIGN_OR_RAISE(Job job, StartJob());
  ARROW_RETURN_NOT_OK(config.created_by_weir ? NoteOtherWriters(job, config, dry_run)
                                             : Adopt(job, dry_run));
  return job;
}

}  // namespace weir
