#include "schema/stored_types.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <set>

#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "schema/table_schema.h"
#include "schema/type_conversion.h"

namespace weir::schema {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

Result<TypePtr> StoredLeafType(const arrow::DataType& type) {
  const Type::type id = type.id();
  if (id == Type::BOOL) return arrow::boolean();
  if (id == Type::UINT64) return arrow::decimal128(20, 0);
  if (id == Type::UINT32 || id == Type::INT64) return arrow::int64();
  if (arrow::is_integer(id)) return arrow::int32();
  if (arrow::is_floating(id)) return id == Type::DOUBLE ? arrow::float64() : arrow::float32();
  if (id == Type::NA || arrow::is_string(id) || id == Type::STRING_VIEW) return arrow::utf8();
  if (arrow::is_binary(id) || id == Type::BINARY_VIEW || id == Type::FIXED_SIZE_BINARY) {
    return arrow::binary();
  }
  if (arrow::is_date(id)) return arrow::date32();
  if (id == Type::TIMESTAMP) return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
  if (arrow::is_decimal(id)) {
    const int precision = static_cast<const arrow::DecimalType&>(type).precision();
    if (precision <= 38 && ScaleOf(type) >= 0 && ScaleOf(type) <= precision) {
      return arrow::decimal128(precision, ScaleOf(type));
    }
  }
  return InvalidInput("Hudi on Spark has no type for ", type,
                      "; convert it, for example to a string or an integer");
}

Result<TypePtr> WithRoom(Result<TypePtr> stored, const arrow::Field& field) {
  constexpr int kDigits = arrow::Decimal128Type::kMaxPrecision;
  if (!stored.ok() || (*stored)->id() != Type::DECIMAL128 || !field.HasMetadata()) return stored;
  const auto least = ParseNumber<int>(field.metadata()->Get(kLeastScaleKey).ValueOr(""));
  if (!least) return stored;
  const auto& type = static_cast<const arrow::DecimalType&>(**stored);
  const int most = kDigits - (type.precision() - type.scale());
  return arrow::decimal128(kDigits, std::clamp(*least, type.scale(), most));
}

class TypeChooser {
 public:
  explicit TypeChooser(bool skips_untyped) : skips_untyped_(skips_untyped) {}

  Result<TypePtr> Choose(const arrow::DataType& wrapped, int depth) const {
    if (depth > avro::kMaxNesting) {
      return InvalidInput("it nests more than ", avro::kMaxNesting, " levels deep; flatten it");
    }
    const arrow::DataType& type = ValueTypeOf(wrapped);
    if (type.id() == Type::STRUCT) {
      if (type.num_fields() == 0)
        return InvalidInput("Parquet cannot hold an empty struct; drop it");
      ARROW_ASSIGN_OR_RAISE(const auto fields, Fields(type.fields(), depth + 1));
      return arrow::struct_(fields);
    }
    if (type.id() == Type::MAP) {
      const auto& map = static_cast<const arrow::MapType&>(type);
      ARROW_ASSIGN_OR_RAISE(const TypePtr key, Choose(*map.key_type(), depth + 1));
      if (key->id() != Type::STRING) return InvalidInput("a map's keys must be strings in Hudi");
      ARROW_ASSIGN_OR_RAISE(const TypePtr value, Choose(*map.item_field(), depth + 1));
      return arrow::map(key, value);
    }
    if (!arrow::is_list(type.id()) && !arrow::is_list_view(type.id())) return StoredLeafType(type);
    ARROW_ASSIGN_OR_RAISE(const TypePtr element, Choose(*type.field(0), depth + 1));
    return arrow::list(element);
  }

  Result<arrow::FieldVector> Fields(const arrow::FieldVector& input, int depth) const;

 private:
  Result<TypePtr> Choose(const arrow::Field& field, int depth) const {
    return WithRoom(Choose(*field.type(), depth), field);
  }

  bool skips_untyped_;
};

Result<arrow::FieldVector> TypeChooser::Fields(const arrow::FieldVector& input, int depth) const {
  arrow::FieldVector fields;
  std::set<std::string> seen;
  for (const auto& field : input) {
    const std::string& name = field->name();
    const std::string what = (depth == 0 ? "column " : "field ") + Quoted(name);
    if (depth == 0 && IsMetaColumn(name)) continue;
    if (!avro::IsValidName(name)) {
      return InvalidInput(what, ": Hudi allows only letters, digits and _ in a name, and no digit ",
                          "first; rename it");
    }
    if (depth == 0 && (IsMetaColumn(ToLower(name)) || name == "_hoodie_operation")) {
      return InvalidInput(what, ": Hudi reserves this name; rename it");
    }
    if (!seen.insert(ToLower(name)).second) {
      return InvalidInput(what, " occurs twice, if case is ignored as in Spark; rename one");
    }
    const bool is_unset_flag =
        depth == 0 && name == kIsDeletedColumn && field->type()->id() == Type::NA;
    if (skips_untyped_ && !is_unset_flag && IsUntyped(*field->type())) continue;
    ARROW_ASSIGN_OR_RAISE(const TypePtr type, At(what, Choose(*field, depth)));
    fields.push_back(arrow::field(name, is_unset_flag ? arrow::boolean() : type));
    if (depth == 0) fields.back() = avro::WithComment(fields.back(), avro::CommentOf(*field));
  }
  return fields;
}

}  // namespace

Result<TypePtr> StoredType(const arrow::DataType& type, int depth) {
  return TypeChooser(/*skips_untyped=*/false).Choose(type, depth);
}

Result<arrow::FieldVector> StoredFields(const arrow::FieldVector& input, int depth) {
  return TypeChooser(/*skips_untyped=*/false).Fields(input, depth);
}

Result<arrow::FieldVector> StoredTypedFields(const arrow::FieldVector& input, int depth) {
  return TypeChooser(/*skips_untyped=*/true).Fields(input, depth);
}

}  // namespace weir::schema
