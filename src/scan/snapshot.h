#pragma once

#include <map>
#include <optional>
#include <set>

#include "format/file_names.h"
#include "format/row_versions.h"
#include "format/table_schema.h"
#include "format/timeline.h"
#include "storage/context.h"

namespace weir {

// All that `.hoodie` says about a table at one moment. Immutable once loaded.
struct Snapshot {
  TableConfig config;
  Timeline timeline;
  TableSchema schema;  // Has no data columns if nothing has given the table a schema yet.
  std::set<FileGroupId> replaced;
  std::map<FileGroupId, std::string> pending_compactions;  // To the compaction's instant.

  // Empty if there is no table.
  static Result<std::optional<Snapshot>> Load(const Context& context);

  MergeRule merge_rule() const { return MergeRule(config.ordering.size()); }
};

}  // namespace weir
