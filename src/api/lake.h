#pragma once

#include <stop_token>

#include "engine/engine.h"
#include "weir/view.h"

namespace weir::api {

struct TableOutline {
  std::shared_ptr<arrow::Schema> schema;  // The data columns.
  std::vector<std::string> key;           // With the partition columns, unless it is global.
  bool is_view = false;
};

// The tables in a local folder or in a bucket. A table's name is its path from there. Nothing that
// is opened through this reaches outside. Thread-safe.
class Lake {
 public:
  static constexpr size_t kMostLevels = 4;

  // All tables get the threads, settings and sync of `options`.
  static Result<Lake> Open(const std::string& root, const TableOptions& options);

  const std::string& root() const { return root_; }
  const TableOptions& options() const { return options_; }
  bool is_on_object_store() const { return tree_("")->is_object_store(); }

  // As Table::Open. Once `cancelled` is set, the table's calls fail and commit nothing.
  Result<Table> OpenTable(const std::string& name, std::stop_token cancelled) const {
    return OpenTable(name, std::move(cancelled), options_);
  }
  Result<Table> OpenTable(const std::string& name, std::stop_token cancelled,
                          const TableOptions& options) const {
    return OpenEngine(name, std::move(cancelled), options)
        .Map(std::mem_fn(&engine::Engine::handle));
  }

  Result<bool> HasTable(const std::string& name) const;
  // Fails if a new table there would lie within another, or around others.
  Status CheckFreePlace(const std::string& name) const;
  // In order, all that can be served: none behind a link that leads out of the root, or in a folder
  // that this process may not enter. Any other folder that cannot be read fails it.
  Result<std::vector<std::string>> List() const;
  // The table that SQL means, which has dots for slashes and may differ in case.
  Result<std::string> FindSqlName(const std::string& dotted) const;
  // The name of the table at an absolute path or URI.
  Result<std::string> NameOfPath(const std::string& path) const;

 private:
  Result<engine::Engine> OpenEngine(const std::string& name, std::stop_token cancelled,
                                    const TableOptions& options) const;
  Result<std::vector<std::string>> ListUnder(const std::string& folder) const;
  Result<std::vector<std::string>> FoldersIn(const std::string& folder) const;
  Result<std::optional<std::string>> FindUnder(const std::string& folder,
                                               const std::string& dotted) const;

  std::string root_;
  TableOptions options_;
  StorageTree tree_;
  std::shared_ptr<Executor> fetcher_;
};

// What shows without a listing of its files.
Result<TableOutline> OutlineOf(const Table& table);

// As View::Refresh, for a table of a lake. The view's sources must be in that lake too.
Result<RefreshResult> RefreshInLake(const Table& view, const RefreshOptions& options);

}  // namespace weir::api
