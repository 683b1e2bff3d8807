#pragma once

#include "expr/bounds.h"
#include "format/parquet_reader.h"

namespace weir {

// What a row group's statistics say of the column at `path`, once it is converted to `type`. A
// column that the file lacks is null.
expr::Bounds BoundsOfColumn(const ParquetFile& file, int row_group, const std::string& path,
                            const arrow::DataType& type);

}  // namespace weir
