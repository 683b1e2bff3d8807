#pragma once

#include <string>

#include "base/columns.h"

namespace weir {

// Whether values of the type can be part of a record key or a partition path.
bool HasKeyText(const arrow::DataType& type);

// Appends a value that is not null as Hudi's key generators spell it, which is how Java prints it.
void AppendKeyText(const arrow::ArraySpan& array, int64_t row, std::string& out);

}  // namespace weir
