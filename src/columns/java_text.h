#pragma once

#include <string>

#include "columns/arrays.h"

namespace weir::inline columns {

// Appends a value that is not null as Java prints it, which is how Hudi's key generators spell it.
void AppendJavaText(const arrow::ArraySpan& array, int64_t row, std::string& out);

}  // namespace weir::inline columns
