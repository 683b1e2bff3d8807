#include "services/sort_key.h"

#include "memory/string_column.h"
#include "spine/row_codec.h"

namespace weir {

Result<ColumnPtr> MakeSortKeys(std::span<const ColumnPtr> columns, arrow::MemoryPool* pool) {
  std::vector<ColumnValues> all;
  for (const ColumnPtr& column : columns) all.emplace_back(*column);
  StringColumnBuilder keys(pool);
  std::string key;
  for (int64_t row = 0; row < columns[0]->length; ++row) {
    key.clear();
    for (const ColumnValues& column : all) {
      column.IsNull(row) ? key.push_back('\0') : EncodeValue(column, row, key);
    }
    keys.Append(key);
  }
  ColumnPtr column = keys.Finish();
  column->type = arrow::binary();
  return column;
}

}  // namespace weir
