#include "ingest/kafka/messages/avro_columns.h"

#include <arrow/array.h>
#include <arrow/builder.h>

#include "base/text.h"
#include "base/time.h"
#include "codec/avro/arrow_types.h"
#include "columns/column_values.h"
#include "ingest/cdc/value_texts.h"
#include "input/types/declared_column.h"
#include "input/types/shape_guess.h"
#include "schema/stored_types.h"

namespace weir::ingest::kafka {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr int kMostDecimalDigits = arrow::Decimal128Type::kMaxPrecision;

// Null unless the type, or that of its items, is one that the codec would not give.
TypePtr LogicalType(const avro::Schema& schema, Encoding& encoding) {
  // Confluent's converter gives so many digits to a decimal whose own it does not know.
  constexpr int kUnknownDigits = 64;
  const avro::Schema* type = avro::AsOptional(schema).ValueOr(avro::Optional{&schema}).type;
  if (type->kind == avro::Kind::kArray) {
    const TypePtr item = LogicalType(*type->children[0], encoding);
    return item != nullptr ? arrow::list(item) : nullptr;
  }
  // A table has no type for a time of day.
  if (type->logical_type == "time-millis")
    return ConnectType{"io.debezium.time.Time"}.ToArrow(encoding);
  if (type->logical_type == "time-micros")
    return ConnectType{"io.debezium.time.MicroTime"}.ToArrow(encoding);
  if (type->logical_type != "decimal") return ConnectType{type->connect_name}.ToArrow(encoding);
  if (type->kind != avro::Kind::kBytes) return nullptr;
  const bool is_unknown = type->precision == kUnknownDigits && !type->connect_name.empty();
  return ConnectType{"org.apache.kafka.connect.data.Decimal", type->scale,
                     is_unknown ? kMostDecimalDigits : type->precision}
      .ToArrow(encoding);
}

// With `is_raw`, values stay the numbers and bytes that they are written as.
avro::SchemaPtr Readable(const avro::Schema& schema, bool is_raw) {
  avro::Schema copy = schema;
  if (is_raw) copy.logical_type.clear();
  copy.precision = std::min(copy.precision, kMostDecimalDigits);
  for (avro::SchemaPtr& child : copy.children) child = Readable(*child, is_raw);
  return std::make_shared<const avro::Schema>(std::move(copy));
}

Result<std::string> DigitsOf(std::string_view bytes, int scale) {
  std::optional<std::string> digits = DecimalDigits(bytes, scale);
  if (!digits) return InvalidInput("it is not a decimal");
  return std::move(*digits);
}

Result<std::string> DecodedText(const arrow::ArraySpan& raw, int64_t row, Encoding encoding) {
  if (raw.type->id() == Type::STRUCT) {
    const auto& parts = raw.child_data;
    if (parts.size() != 2 || parts[0].type->id() != Type::INT32 ||
        parts[1].type->id() != Type::BINARY)
      return InvalidInput("it is not a decimal with its scale");
    return DigitsOf(Strings(parts[1])[raw.offset + row],
                    parts[0].GetValues<int32_t>(1)[raw.offset + row]);
  }
  if (raw.type->id() == Type::BINARY) return DigitsOf(Strings(raw)[row], encoding.scale);
  if (arrow::is_nested(raw.type->id())) return InvalidInput("its type does not suit its name");
  std::string text = TextOfValue(raw, row);
  if (encoding.kind == Encoding::kDays) return DateText(text);
  if (encoding.kind == Encoding::kTimestamp) {
    text = TimestampText(text, encoding.scale);
    return encoding.is_cut ? CutToMicros(std::move(text)) : text;
  }
  const std::optional<int64_t> ticks = ParseNumber<int64_t>(text);
  return ticks ? ClockText(*ticks, encoding.scale) : text;
}

// `read` gives a row's value, or nothing if that must go by its text; and then so does the result.
template <typename Builder, typename Read>
Result<ColumnPtr> BuildDirectly(const arrow::ArraySpan& raw, const TypePtr& type,
                                arrow::MemoryPool* pool, const Read& read) {
  Builder builder(type, pool);
  ARROW_RETURN_NOT_OK(builder.Reserve(raw.length));
  for (int64_t row = 0; row < raw.length; ++row) {
    if (IsNullAt(raw, row)) {
      builder.UnsafeAppendNull();
    } else if (const auto value = read(row)) {
      builder.UnsafeAppend(*value);
    } else {
      return nullptr;
    }
  }
  ColumnPtr column;
  ARROW_RETURN_NOT_OK(builder.FinishInternal(&column));
  return column;
}

// The usual cases, which need no text. Null for any other, such as a column that has an infinity.
Result<ColumnPtr> ConvertDirectly(const arrow::ArraySpan& raw, Encoding encoding,
                                  const TypePtr& type, arrow::MemoryPool* pool) {
  constexpr int64_t kMostDays = 3'000'000;
  const auto is = [&](Encoding::Kind kind, Type::type from, Type::type to) {
    return encoding.kind == kind && raw.type->id() == from && type->id() == to;
  };
  if (is(Encoding::kDays, Type::INT32, Type::DATE32)) {
    return BuildDirectly<arrow::Date32Builder>(raw, type, pool, [&](int64_t row) {
      const int32_t days = raw.GetValues<int32_t>(1)[row];
      return std::abs(int64_t{days}) < kMostDays ? std::optional(days) : std::nullopt;
    });
  }
  if (is(Encoding::kTimestamp, Type::INT64, Type::TIMESTAMP) && encoding.scale <= 6) {
    const int64_t factor = encoding.scale == 3 ? 1000 : 1;
    const int64_t most = kMostDays * 86'400'000'000 / factor;
    return BuildDirectly<arrow::TimestampBuilder>(
        raw, arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"), pool, [&](int64_t row) {
          const int64_t ticks = raw.GetValues<int64_t>(1)[row];
          return ticks > -most && ticks < most ? std::optional(ticks * factor) : std::nullopt;
        });
  }
  if (!is(Encoding::kDecimalBytes, Type::BINARY, Type::DECIMAL128) ||
      ScaleOf(*type) != encoding.scale)
    return nullptr;
  const int digits = static_cast<const arrow::DecimalType&>(*type).precision();
  return BuildDirectly<arrow::Decimal128Builder>(raw, type, pool, [&](int64_t row) {
    const std::string_view bytes = Strings(raw)[row];
    const auto value = arrow::Decimal128::FromBigEndian(
        reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int32_t>(bytes.size()));
    return value.ok() && value->FitsInPrecision(digits) ? std::optional(*value) : std::nullopt;
  });
}

Result<ColumnPtr> FromRaw(const ColumnPtr& raw, Encoding encoding, const TypePtr& type,
                          arrow::MemoryPool* pool) {
  if (raw->type->id() == Type::LIST) {
    if (type->id() != Type::LIST) return InvalidInput("it is a list");
    ColumnPtr list = raw->Copy();
    ColumnPtr& items = list->child_data[0];
    ARROW_ASSIGN_OR_RAISE(items, FromRaw(items, encoding, type->field(0)->type(), pool));
    list->type = arrow::list(items->type);
    return list;
  }
  const arrow::ArraySpan values(*raw);
  ARROW_ASSIGN_OR_RAISE(ColumnPtr column, ConvertDirectly(values, encoding, type, pool));
  if (column != nullptr) return column;
  arrow::StringBuilder texts(pool);
  for (int64_t row = 0; row < values.length; ++row) {
    if (IsNullAt(values, row)) {
      ARROW_RETURN_NOT_OK(texts.AppendNull());
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const std::string text, DecodedText(values, row, encoding));
    ARROW_RETURN_NOT_OK(texts.Append(text));
  }
  ARROW_RETURN_NOT_OK(texts.FinishInternal(&column));
  return input::ToDeclaredType(column, type, nullptr, pool);
}

}  // namespace

Result<AvroColumns> AvroColumns::Of(const avro::Schema& record) {
  AvroColumns columns;
  EventSchema& schema = columns.schema;
  avro::Schema to_decode = record;
  for (size_t i = 0; i < record.names.size(); ++i) {
    const std::string& name = record.names[i];
    const std::string key = input::KeyOfName(name);
    TypePtr type = LogicalType(*record.children[i], schema.encodings[key]);
    columns.are_raw.push_back(type != nullptr);
    to_decode.children[i] = Readable(*record.children[i], type != nullptr);
    ARROW_ASSIGN_OR_RAISE(const auto own,
                          At("column " + name, avro::ToArrowField(name, *to_decode.children[i])));
    if (type == nullptr) {
      ARROW_ASSIGN_OR_RAISE(type, At("column " + name, schema::StoredType(*own->type(), 0)));
    }
    schema.fields.push_back(avro::WithComment(arrow::field(name, type), record.docs[i]));
    if (own->nullable()) schema.optional.insert(key);
    if (!own->nullable() || record.have_defaults[i]) schema.defaulted.insert(key);
  }
  columns.to_decode = std::make_shared<const avro::Schema>(std::move(to_decode));
  return columns;
}

Result<ColumnPtr> AvroColumns::Convert(int index, const ColumnPtr& decoded, const TypePtr& type,
                                       bool is_exact, arrow::MemoryPool* pool) const {
  const std::string& name = schema.fields[index]->name();
  Encoding encoding = schema.encodings.at(input::KeyOfName(name));
  encoding.is_cut = !is_exact;
  Result<ColumnPtr> column = decoded;
  if (are_raw[index]) {
    column = FromRaw(decoded, encoding, type, pool);
  } else if (!decoded->type->Equals(*type)) {
    column = input::ToDeclaredType(decoded, type, nullptr, pool);
  }
  if (column.ok() || column.status().IsOutOfMemory()) return column;
  return InvalidInput("column ", name, " is ", *type, " and cannot take its value (",
                      column.status().message(), ")");
}

std::string TextOfValue(const arrow::ArraySpan& column, int64_t row) {
  constexpr int kMicroDigits = 6;
  std::string text;
  switch (column.type->id()) {
    case Type::BINARY:
      return Base64Encode(Strings(column)[row]);
    case Type::TIMESTAMP:
      return TimestampText(std::to_string(column.GetValues<int64_t>(1)[row]), kMicroDigits);
    default:
      AppendJavaText(column, row, text);
      return text;
  }
}

}  // namespace weir::ingest::kafka
