#pragma once

#include "cli/json_report.h"
#include "weir/table.h"

namespace weir::cli {

// Its files, cost, services and sync.
std::string DescribeCommit(const WriteResult& result, double seconds);

// It prints what failed after the commit.
int ExitCodeOfWrite(const WriteResult& result);

}  // namespace weir::cli
