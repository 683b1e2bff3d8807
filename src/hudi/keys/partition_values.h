#pragma once

#include <optional>
#include <string>
#include <vector>

#include "hudi/properties/table_config.h"

namespace weir::hudi {

// One way to take a partition path, or its start, as the values of the first partition columns.
struct PathReading {
  std::vector<std::string> values;  // Unescaped. kDefaultPartition stands for null or empty.
  bool is_open = false;             // The last value goes on in deeper folders.
};

// All readings of `path` that have at most as many values as `may_hold_slash` has flags. A value
// that holds '/' takes several folders, so there may be several. There are none if the path does
// not fit, or has too many. With `ignore_rest`, further folders may follow the last value.
std::vector<PathReading> ReadPartitionPath(const TableConfig& config,
                                           const std::vector<bool>& may_hold_slash,
                                           std::string_view path, bool ignore_rest);

}  // namespace weir::hudi
