#include "write/input_expectation.h"

#include <algorithm>

#include "base/text.h"
#include "format/table_schema.h"

namespace weir {

Status InputExpectation::CheckSpelling(const std::vector<std::string>& names) const {
  for (const std::string& path : delete_paths) {
    for (const std::string& wanted : {path, RootOfPath(path)}) {
      if (std::ranges::count(names, wanted) > 0) continue;
      for (const std::string& name : names) {
        if (ToLower(Trim(name)) != ToLower(wanted)) continue;
        return InvalidInput("column ", Quoted(name), " is spelt ", wanted,
                            " in the table; rename it");
      }
    }
  }
  return Status::OK();
}

}  // namespace weir
