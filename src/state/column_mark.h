#pragma once

#include <set>

#include "hudi/timeline/commit_metadata.h"

// What a commit says if it has renamed, dropped or retyped columns, so that older files can no
// longer be read by name. docs/reference/format.md describes it.
namespace weir::state {

constexpr const char* kColumnsState = "columns";
// Hudi's operation for a commit that may move rows to new files, but adds and removes none.
constexpr const char* kAlterOperation = "ALTER_SCHEMA";

struct ColumnMark {
  std::set<std::string> paths;  // Old and new ones. They lead through lists and maps too.
  std::string summary;          // For people, such as "rename a to b".

  // It has no paths unless the commit ChangesColumns.
  static Result<ColumnMark> Of(const hudi::CommitMetadata& commit);
  std::string ToString() const;
};

inline bool ChangesColumns(const hudi::CommitMetadata& commit) {
  return commit.state.contains(kColumnsState);
}

}  // namespace weir::state
