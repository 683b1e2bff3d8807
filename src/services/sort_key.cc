#include "services/sort_key.h"

#include <bit>
#include <cmath>
#include <limits>

#include "base/big_endian.h"
#include "memory/string_column.h"

namespace weir {
namespace {

using arrow::Type;

constexpr uint64_t kSignBit = uint64_t{1} << 63;

void AppendSigned(int64_t value, std::string& key) {
  AppendBigEndian(static_cast<uint64_t>(value) ^ kSignBit, key);
}

void AppendFloat(double value, std::string& key) {
  const auto bits =
      std::bit_cast<uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
  AppendBigEndian((bits & kSignBit) != 0 ? ~bits : bits | kSignBit, key);
}

// A zero byte is escaped, so that two of them can end the text.
void AppendText(std::string_view text, std::string& key) {
  for (const char c : text) {
    key += c;
    if (c == '\0') key += '\xFF';
  }
  key.append(2, '\0');
}

void AppendSortValue(const arrow::ArraySpan& column, int64_t row, std::string& key) {
  switch (column.type->id()) {
    case Type::BOOL:
      return key.push_back(BoolAt(column, row) ? 1 : 0);
    case Type::FLOAT:
      return AppendFloat(column.GetValues<float>(1)[row], key);
    case Type::DOUBLE:
      return AppendFloat(column.GetValues<double>(1)[row], key);
    case Type::STRING:
    case Type::BINARY:
      return AppendText(Strings(column)[row], key);
    case Type::DECIMAL128:
      AppendSigned(DecimalAt(column, row).high_bits(), key);
      return AppendBigEndian(DecimalAt(column, row).low_bits(), key);
    default:
      return AppendSigned(column.type->byte_width() == 4 ? column.GetValues<int32_t>(1)[row]
                                                         : column.GetValues<int64_t>(1)[row],
                          key);
  }
}

}  // namespace

bool CanSortBy(const arrow::DataType& type) {
  return type.num_fields() == 0 && type.id() != Type::FIXED_SIZE_BINARY;
}

Result<ColumnPtr> MakeSortKeys(std::span<const ColumnPtr> columns, arrow::MemoryPool* pool) {
  std::vector<arrow::ArraySpan> spans;
  for (const ColumnPtr& column : columns) spans.emplace_back(*column);
  StringColumnBuilder keys(pool);
  std::string key;
  for (int64_t row = 0; row < columns[0]->length; ++row) {
    key.clear();
    for (const arrow::ArraySpan& column : spans) {
      key += IsNullAt(column, row) ? '\0' : '\1';
      if (!IsNullAt(column, row)) AppendSortValue(column, row, key);
    }
    keys.Append(key);
  }
  ColumnPtr column = keys.Finish();
  column->type = arrow::binary();
  return column;
}

}  // namespace weir
