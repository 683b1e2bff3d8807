#pragma once

#include "table/reports.h"
#include "weir/view.h"

namespace weir {

Report RefreshToJson(const RefreshResult& result, double seconds);
Report ViewToJson(const ViewInfo& info);

}  // namespace weir
