#pragma once

#include "columns/arrays.h"
#include "hudi/base_file/base_file_writer.h"
#include "schema/column_edits.h"

// How stored values become those of edited columns.
namespace weir::services {

// One for each data column of `edited`. Their conversions fail with kInvalidInput rather than round
// or cut a value. This fails if some type cannot become its new one at all.
Result<std::vector<hudi::ColumnSource>> SourcesOfColumns(const arrow::Schema& before,
                                                         const schema::EditedSchema& edited,
                                                         arrow::MemoryPool* pool);

// Whether every value of the one plain type is also a value of the other.
bool AlwaysFits(const arrow::DataType& from, const arrow::DataType& to);

}  // namespace weir::services
