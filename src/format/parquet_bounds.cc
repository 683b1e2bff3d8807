#include "format/parquet_bounds.h"

#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <cstring>
#include <limits>

#include "format/table_schema.h"

namespace weir {
namespace {

using arrow::Decimal128;
using arrow::Type;

// Whether converting leaves each value the same Value.
bool KeepsValues(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() == Type::TIMESTAMP && to.id() == Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(from).unit() ==
           static_cast<const arrow::TimestampType&>(to).unit();
  }
  return from.Equals(to) || (from.id() == Type::FLOAT && to.id() == Type::DOUBLE) ||
         (arrow::is_signed_integer(from.id()) && arrow::is_signed_integer(to.id()));
}

template <typename Stored, typename As>
std::optional<expr::Value> Load(const std::string& bytes) {
  Stored value{};
  if (bytes.size() != sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data(), sizeof value);
  return As(value);
}

std::optional<expr::Value> Decode(parquet::Type::type stored, bool is_decimal,
                                  const std::string& bytes) {
  switch (stored) {
    case parquet::Type::BOOLEAN:
      return Load<uint8_t, Decimal128>(bytes);
    case parquet::Type::INT32:
      return Load<int32_t, Decimal128>(bytes);
    case parquet::Type::INT64:
      return Load<int64_t, Decimal128>(bytes);
    case parquet::Type::FLOAT:
      return Load<float, double>(bytes);
    case parquet::Type::DOUBLE:
      return Load<double, double>(bytes);
    case parquet::Type::BYTE_ARRAY:
    case parquet::Type::FIXED_LEN_BYTE_ARRAY: {
      if (!is_decimal) return bytes;
      const auto number = Decimal128::FromBigEndian(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                    static_cast<int32_t>(bytes.size()));
      return number.ok() ? std::optional<expr::Value>(*number) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

expr::Bounds BoundsOfColumn(const ParquetFile& file, int row_group, const std::string& path,
                            const arrow::DataType& type) {
  const auto stored_type = TypeAtPath(*file.schema(), path);
  if (stored_type == nullptr) return {.ranges = {}};
  const int leaf = file.metadata().schema()->ColumnIndex(path);
  if (leaf < 0 || stored_type->num_fields() > 0) return {};
  const auto chunk = file.metadata().RowGroup(row_group)->ColumnChunk(leaf);
  const auto statistics = chunk->statistics();
  if (statistics == nullptr) return {};
  expr::Bounds bounds{.may_be_null = !statistics->HasNullCount() || statistics->null_count() > 0};
  if (statistics->HasNullCount() && statistics->null_count() == chunk->num_values()) {
    bounds.ranges.clear();
  } else if (statistics->HasMinMax() && KeepsValues(*stored_type, type)) {
    const bool is_decimal = type.id() == Type::DECIMAL128;
    const auto min = Decode(chunk->type(), is_decimal, statistics->EncodeMin());
    const auto max = Decode(chunk->type(), is_decimal, statistics->EncodeMax());
    if (!min || !max || expr::IsNan(*min) || expr::IsNan(*max) || expr::Less(*max, *min))
      return bounds;
    if (file.calendar().Shifts(*stored_type) && expr::Less(*min, Decimal128(0))) return bounds;
    bounds.ranges = {{min, max}};
    // Most writers' statistics leave NaN out.
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    if (arrow::is_floating(type.id())) bounds.ranges.push_back({kNan, kNan});
  }
  return bounds;
}

}  // namespace weir
