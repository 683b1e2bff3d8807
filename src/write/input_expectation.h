#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <string>
#include <vector>

#include "base/errors.h"

namespace weir {

// What the table says about its input, for the readers of formats that carry no types.
struct InputExpectation {
  std::shared_ptr<arrow::Schema> columns;  // Null for a new table.
  // The key and partition fields, which say which row a row is.
  std::vector<std::string> identity_paths;
  std::vector<std::string> ordering_paths;
  // It is told of each of `columns` that some of the input lacks. Thread-safe.
  std::function<void(const std::string& path)> note_absent;
  // Only for a delete: the fields that it looks at. It ignores all others.
  std::vector<std::string> delete_paths;

  bool ignores_other_columns() const { return !delete_paths.empty(); }

  // A delete that ignored a misspelt partition or ordering column would delete more than was meant.
  // So this fails for a name that is one of `delete_paths` but for its case or spaces.
  Status CheckSpelling(const std::vector<std::string>& names) const;
};

}  // namespace weir
