#include "codec/avro/arrow_types.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace weir::avro {
namespace {

using arrow::TimeUnit;
using Json = nlohmann::ordered_json;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr const char* kCommentKey = "comment";

// A null takes as much room as a value, and Arrow counts a type's bits in an int.
constexpr int kMaxFixedBytes = 1 << 24;

TypePtr IntType(const std::string& logical) {
  if (logical == "date") return arrow::date32();
  if (logical == "time-millis") return arrow::time32(TimeUnit::MILLI);
  return arrow::int32();
}

TypePtr LongType(const std::string& logical) {
  if (logical == "timestamp-micros") return arrow::timestamp(TimeUnit::MICRO, "UTC");
  if (logical == "timestamp-millis") return arrow::timestamp(TimeUnit::MILLI, "UTC");
  if (logical == "local-timestamp-micros") return arrow::timestamp(TimeUnit::MICRO);
  if (logical == "local-timestamp-millis") return arrow::timestamp(TimeUnit::MILLI);
  if (logical == "time-micros") return arrow::time64(TimeUnit::MICRO);
  return arrow::int64();
}

Result<arrow::FieldVector> RecordFields(const Schema& record) {
  arrow::FieldVector fields(record.names.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(fields[i], At("column " + record.names[i],
                                        ToArrowField(record.names[i], *record.children[i])));
  }
  return fields;
}

Result<TypePtr> ToArrowType(const Schema& schema) {
  switch (schema.kind) {
    case Kind::kBoolean:
      return arrow::boolean();
    case Kind::kInt:
      return IntType(schema.logical_type);
    case Kind::kLong:
      return LongType(schema.logical_type);
    case Kind::kFloat:
      return arrow::float32();
    case Kind::kDouble:
      return arrow::float64();
    case Kind::kString:
    case Kind::kEnum:
      return arrow::utf8();
    case Kind::kBytes:
    case Kind::kFixed:
      if (schema.size > kMaxFixedBytes) {
        return Unsupported("fixed types of more than ", kMaxFixedBytes, " bytes are not supported");
      }
      if (schema.logical_type != "decimal") {
        return schema.kind == Kind::kBytes ? arrow::binary()
                                           : arrow::fixed_size_binary(schema.size);
      }
      if (schema.precision < 1 || schema.precision > 38 || schema.size > 16) {
        return Unsupported("decimals of ", schema.precision, " digits are not supported");
      }
      if (schema.scale > schema.precision) {
        return Corrupt("a decimal of ", schema.precision, " digits has a scale of ", schema.scale);
      }
      return arrow::decimal128(schema.precision, schema.scale);
    case Kind::kRecord:
      return RecordFields(schema).Map([](const auto& fields) { return arrow::struct_(fields); });
    case Kind::kArray:
      return ToArrowField("element", *schema.children[0]).Map([](const auto& element) {
        return arrow::list(element);
      });
    case Kind::kMap:
      return ToArrowField("value", *schema.children[0]).Map([](const auto& value) {
        return arrow::map(arrow::utf8(), value);
      });
    default:
      return Unsupported("a column cannot have this Avro type");
  }
}

Result<Json> FieldType(const arrow::Field& field, const std::string& name,
                       const std::string& space);

Result<Json> Record(const arrow::FieldVector& fields, const std::string& name,
                    const std::string& space) {
  Json list = Json::array();
  for (const auto& field : fields) {
    ARROW_ASSIGN_OR_RAISE(Json type, FieldType(*field, field->name(), Concat(space, ".", name)));
    Json& entry = list.emplace_back(Json{{"name", field->name()}, {"type", std::move(type)}});
    if (const std::string comment = CommentOf(*field); !comment.empty()) entry["doc"] = comment;
    if (field->nullable()) entry["default"] = nullptr;
  }
  return Json{{"type", "record"}, {"name", name}, {"namespace", space}, {"fields", list}};
}

Result<Json> BareType(const arrow::DataType& type, const std::string& name,
                      const std::string& space) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return Json("boolean");
    case arrow::Type::INT32:
      return Json("int");
    case arrow::Type::INT64:
      return Json("long");
    case arrow::Type::FLOAT:
      return Json("float");
    case arrow::Type::DOUBLE:
      return Json("double");
    case arrow::Type::STRING:
      return Json("string");
    case arrow::Type::BINARY:
      return Json("bytes");
    case arrow::Type::DATE32:
      return Json{{"type", "int"}, {"logicalType", "date"}};
    case arrow::Type::TIMESTAMP:
      return Json{{"type", "long"}, {"logicalType", "timestamp-micros"}};
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      return Json{{"type", "fixed"},
                  {"name", "fixed"},
                  {"namespace", space + "." + name},
                  {"size", arrow::DecimalType::DecimalSize(decimal.precision())},
                  {"logicalType", "decimal"},
                  {"precision", decimal.precision()},
                  {"scale", decimal.scale()}};
    }
    case arrow::Type::STRUCT:
      return Record(type.fields(), name, space);
    case arrow::Type::LIST: {
      ARROW_ASSIGN_OR_RAISE(Json items, FieldType(*type.field(0), name, space));
      return Json{{"type", "array"}, {"items", items}};
    }
    case arrow::Type::MAP: {
      ARROW_ASSIGN_OR_RAISE(Json values, FieldType(*type.field(0)->type()->field(1), name, space));
      return Json{{"type", "map"}, {"values", values}};
    }
    default:
      return Unsupported("a new table cannot have a column of type ", type);
  }
}

Result<Json> FieldType(const arrow::Field& field, const std::string& name,
                       const std::string& space) {
  ARROW_ASSIGN_OR_RAISE(Json type, BareType(*field.type(), name, space));
  return field.nullable() ? Json::array({"null", type}) : type;
}

}  // namespace

Result<std::shared_ptr<arrow::Field>> ToArrowField(const std::string& name, const Schema& schema) {
  ARROW_ASSIGN_OR_RAISE(const Optional optional, AsOptional(schema));
  ARROW_ASSIGN_OR_RAISE(TypePtr type, ToArrowType(*optional.type));
  auto field = arrow::field(name, std::move(type), optional.null_branch >= 0);
  if (optional.type->kind != Kind::kEnum) return field;
  return field->WithMetadata(
      arrow::key_value_metadata({kEnumSymbolsKey}, {Join(optional.type->names, ",")}));
}

Result<std::shared_ptr<arrow::Schema>> ToArrowSchema(const Schema& record) {
  if (record.kind != Kind::kRecord) return Corrupt("the Avro schema is not a record");
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector fields, RecordFields(record));
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = WithComment(fields[i], record.docs[i]);
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::Field> WithComment(std::shared_ptr<arrow::Field> field,
                                          const std::string& comment) {
  if (comment.empty()) return field;
  return field->WithMetadata(arrow::key_value_metadata({kCommentKey}, {comment}));
}

std::string CommentOf(const arrow::Field& field) {
  std::string comment = field.HasMetadata() ? field.metadata()->Get(kCommentKey).ValueOr("") : "";
  return IsUtf8(comment) ? comment : "";
}

Result<std::string> ToAvroJson(const arrow::Schema& schema, const std::string& record_name,
                               const std::string& name_space) {
  ARROW_ASSIGN_OR_RAISE(const Json record, Record(schema.fields(), record_name, name_space));
  return record.dump();
}

}  // namespace weir::avro
