#include "hudi/base_file/statistics.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/iterator.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include <cstring>
#include <limits>

#include "schema/table_schema.h"

namespace weir::hudi {
namespace {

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
std::optional<sql::Value> Load(const std::string& bytes) {
  Stored value{};
  if (bytes.size() != sizeof value) return std::nullopt;
  std::memcpy(&value, bytes.data(), sizeof value);
  return As(value);
}

std::optional<sql::Value> Decode(parquet::Type::type stored, bool is_decimal,
                                 const std::string& bytes) {
  switch (stored) {
    case parquet::Type::BOOLEAN:
      return Load<uint8_t, Int128>(bytes);
    case parquet::Type::INT32:
      return Load<int32_t, Int128>(bytes);
    case parquet::Type::INT64:
      return Load<int64_t, Int128>(bytes);
    case parquet::Type::FLOAT:
      return Load<float, double>(bytes);
    case parquet::Type::DOUBLE:
      return Load<double, double>(bytes);
    case parquet::Type::BYTE_ARRAY:
    case parquet::Type::FIXED_LEN_BYTE_ARRAY: {
      if (!is_decimal) return bytes;
      const auto number = arrow::Decimal128::FromBigEndian(
          reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int32_t>(bytes.size()));
      if (!number.ok()) return std::nullopt;
      return (Int128{number->high_bits()} << 64) | number->low_bits();
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

sql::Bounds BoundsOfColumn(const pq::ParquetFile& file, int row_group, const std::string& path,
                           const arrow::DataType& type) {
  const auto stored_type = schema::TypeAtPath(*file.schema(), path);
  if (stored_type == nullptr) return {.ranges = {}};
  const int leaf = file.metadata().schema()->ColumnIndex(path);
  if (leaf < 0 || stored_type->num_fields() > 0) return {};
  const auto chunk = file.metadata().RowGroup(row_group)->ColumnChunk(leaf);
  const auto statistics = chunk->statistics();
  if (statistics == nullptr) return {};
  sql::Bounds bounds{.may_be_null = !statistics->HasNullCount() || statistics->null_count() > 0};
  if (statistics->HasNullCount() && statistics->null_count() == chunk->num_values()) {
    bounds.ranges.clear();
  } else if (statistics->HasMinMax() && KeepsValues(*stored_type, type)) {
    const bool is_decimal = type.id() == Type::DECIMAL128;
    const auto min = Decode(chunk->type(), is_decimal, statistics->EncodeMin());
    const auto max = Decode(chunk->type(), is_decimal, statistics->EncodeMax());
    if (!min || !max || sql::IsNan(*min) || sql::IsNan(*max) || sql::Less(*max, *min))
      return bounds;
    if (file.calendar().Shifts(*stored_type) && sql::Less(*min, Int128{0})) return bounds;
    bounds.ranges = {{min, max}};
    // Most writers' statistics leave NaN out.
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    if (arrow::is_floating(type.id())) bounds.ranges.push_back({kNan, kNan});
  }
  return bounds;
}

namespace {

std::optional<std::string> OnlyText(const pq::ParquetFile& file,
                                    const std::vector<pq::RowSpan>& spans,
                                    const arrow::Field& field) {
  if (field.type()->id() != arrow::Type::STRING) return std::nullopt;
  std::optional<sql::Value> only;
  for (const pq::RowSpan& span : spans) {
    const sql::Bounds bounds = BoundsOfColumn(file, span.row_group, field.name(), *field.type());
    if (bounds.may_be_null || bounds.ranges.size() != 1) return std::nullopt;
    const auto& [min, max] = bounds.ranges[0];
    if (!min || min != max || (only && only != min)) return std::nullopt;
    only = min;
  }
  return only ? std::optional(std::get<std::string>(*only)) : std::nullopt;
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> ReadSparingConstants(
    const pq::ParquetFile& file, const std::vector<pq::RowSpan>& spans, const arrow::Schema& wanted,
    int64_t batch_bytes, arrow::MemoryPool* pool) {
  arrow::FieldVector varying;
  arrow::FieldVector constant;
  std::vector<std::string> texts;
  // The reader sizes its batches without them, but allows this much for each row.
  int64_t room = kRowOverheadBytes;
  for (const auto& field : wanted.fields()) {
    const std::optional<std::string> text = OnlyText(file, spans, *field);
    if (!text || std::ssize(*text) + 4 > room) {
      varying.push_back(field);
      continue;
    }
    room -= std::ssize(*text) + 4;
    constant.push_back(field);
    texts.push_back(*text);
  }
  ARROW_ASSIGN_OR_RAISE(auto decoded, file.ReadSpans(spans, arrow::Schema(varying), batch_bytes));
  if (constant.empty()) return decoded;
  constant.insert(constant.begin(), decoded->schema()->fields().begin(),
                  decoded->schema()->fields().end());
  const auto schema = arrow::schema(std::move(constant));
  const auto next = [decoded, texts, schema,
                     pool]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
    ARROW_ASSIGN_OR_RAISE(auto batch, decoded->Next());
    if (batch == nullptr) return batch;
    arrow::ArrayVector columns = batch->columns();
    for (const std::string& text : texts) {
      ARROW_ASSIGN_OR_RAISE(
          columns.emplace_back(),
          arrow::MakeArrayFromScalar(arrow::StringScalar(text), batch->num_rows(), pool));
    }
    return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(columns));
  };
  return arrow::RecordBatchReader::MakeFromIterator(arrow::MakeFunctionIterator(next), schema);
}

}  // namespace weir::hudi
