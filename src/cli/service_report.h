#pragma once

#include "cli/json_report.h"
#include "weir/table.h"

namespace weir::cli {

// Such as "compacted 3 file groups into 1.2 MiB". Empty if it did nothing.
std::string DescribeService(const ServiceResult& result, bool is_done);

}  // namespace weir::cli
