#pragma once

#include <ostream>

#include "front_end.h"

namespace weir::cli {

using Json = Report;

inline void PrintJson(const Json& report, std::ostream& out) { out << JsonLine(report) << '\n'; }

}  // namespace weir::cli
