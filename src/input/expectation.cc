#include "input/expectation.h"

#include <arrow/type.h>

#include <algorithm>

#include "schema/table_schema.h"

namespace weir::input {

// The table's past is still read: its deletes have the ordering type, and its keys and folders must
// make sense in the new one.
bool InputExpectation::MayRetype(const std::string& column, const arrow::DataType& type) const {
  if (is_for_sql()) return true;
  if (!replaces_all_rows || std::ranges::count(ordering_paths, column, schema::RootOfPath) > 0)
    return false;
  return std::ranges::all_of(identity_paths, [&](const std::string& path) {
    return schema::RootOfPath(path) != column ||
           (path == column && type.id() == arrow::Type::STRING);
  });
}

}  // namespace weir::input
