#pragma once

#include "storage/context.h"
#include "weir/table.h"

namespace weir {

struct TableFactory {
  // The context that Table::Open gives a table at a local path.
  static Context DefaultContext(const std::string& path, int threads);

  // Table::Open with a context of the caller's own, as tests need.
  static Result<Table> Open(Context context, const std::string& default_name,
                            const TableOptions& options);

  // For the libraries above this one: a context for one call, and the options as they were given.
  static std::pair<Context, TableOptions> PartsOf(const Table& table);
};

}  // namespace weir
