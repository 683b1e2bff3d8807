#pragma once

#include "base/errors.h"
#include "hudi/properties/table_config.h"

namespace weir::hudi {

// The property with the instant before which a table has no past, since it got a new timeline then.
constexpr const char* kHistoryBeginsKey = "weir.history.begins";

// What `hoodie.properties` must say, in place of `recorded`, for the table to be of `version`. It
// fails if Hudi would then key, place or order rows in another way.
Result<Properties> PropertiesForVersion(const TableConfig& config, Properties recorded,
                                        int version);

}  // namespace weir::hudi
