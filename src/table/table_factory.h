#pragma once

#include "storage/context.h"
#include "write/job.h"
#include "write/write_request.h"

namespace weir {

struct TableFactory {
  // The context that Table::Open gives a table at a local path.
  static Context DefaultContext(const std::string& path, int threads);

  // Table::Open with a context of the caller's own, as tests need.
  static Result<Table> Open(
      Context context, const std::string& default_name, const TableOptions& options,
      std::function<Result<Table>(const std::string& path)> open_other = nullptr);

  // For the layers above this one. A context for one call, and the options as they were given.
  static std::pair<Context, TableOptions> PartsOf(const Table& table);
  // A context with threads of its own, as for ReadInParallel.
  static Context ForReading(const Table& table);
  // See Table::State::WithSnapshot.
  static Status WithSnapshot(const Table& table, const std::function<Status(const Snapshot&)>& use);
  // The name that it gets unless the options give one.
  static std::string NameOf(const Table& table);
  // With the table's stored options.
  static Result<Job> StartJob(const Table& table);
  // With the services and the sync that follow.
  static Result<WriteResult> Write(const Table& table, WriteRequest request);
  static Result<ServiceResult> Compact(const Table& table, const Crew& crew);
  static RowSource* SourceOf(const Input& input) { return input.source_.get(); }
};

}  // namespace weir
