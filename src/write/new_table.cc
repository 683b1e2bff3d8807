#include "write/new_table.h"

#include <arrow/extension_type.h>

#include "avro/schema.h"
#include "base/text.h"
#include "format/delete_block.h"
#include "format/value_text.h"

namespace weir {
namespace {

using arrow::Type;
using TypePtr = std::shared_ptr<arrow::DataType>;

Result<arrow::FieldVector> StoredFields(const arrow::FieldVector& input, int depth);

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

Result<TypePtr> StoredType(const arrow::DataType& type, int depth) {
  if (depth > avro::kMaxNesting) {
    return InvalidInput("it nests more than ", avro::kMaxNesting, " levels deep; flatten it");
  }
  switch (type.id()) {
    case Type::DICTIONARY:
      return StoredType(*static_cast<const arrow::DictionaryType&>(type).value_type(), depth);
    case Type::EXTENSION:
      return StoredType(*static_cast<const arrow::ExtensionType&>(type).storage_type(), depth);
    case Type::STRUCT: {
      if (type.num_fields() == 0)
        return InvalidInput("Parquet cannot hold an empty struct; drop it");
      ARROW_ASSIGN_OR_RAISE(const auto fields, StoredFields(type.fields(), depth + 1));
      return arrow::struct_(fields);
    }
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::LIST_VIEW:
    case Type::FIXED_SIZE_LIST: {
      ARROW_ASSIGN_OR_RAISE(const TypePtr element, StoredType(*type.field(0)->type(), depth + 1));
      return arrow::list(element);
    }
    case Type::MAP: {
      const auto& map = static_cast<const arrow::MapType&>(type);
      ARROW_ASSIGN_OR_RAISE(const TypePtr key, StoredType(*map.key_type(), depth + 1));
      if (key->id() != Type::STRING) return InvalidInput("a map's keys must be strings in Hudi");
      ARROW_ASSIGN_OR_RAISE(const TypePtr value, StoredType(*map.item_type(), depth + 1));
      return arrow::map(key, value);
    }
    default:
      return StoredLeafType(type);
  }
}

Result<arrow::FieldVector> StoredFields(const arrow::FieldVector& input, int depth) {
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
    ARROW_ASSIGN_OR_RAISE(const TypePtr type, At(what, StoredType(*field->type(), depth)));
    fields.push_back(arrow::field(name, is_unset_flag ? arrow::boolean() : type));
  }
  return fields;
}

template <typename IsAllowed>
Status CheckRole(const arrow::Schema& schema, std::string_view role,
                 const std::vector<std::string>& paths, const IsAllowed& is_allowed) {
  for (const std::string& path : paths) {
    const TypePtr type = TypeAtPath(schema, path);
    if (type == nullptr) {
      return InvalidInput("there is no ", role, " column ", Quoted(path), "; the columns are ",
                          Join(schema.field_names(), ", "));
    }
    if (!is_allowed(*type)) {
      return InvalidInput(role, " column ", path, " cannot have the type ", *type,
                          ", which Hudi mishandles there; use a string, integer or date column");
    }
    if (std::ranges::count(paths, path) > 1) {
      return InvalidInput(role, " column ", path, " is named twice");
    }
  }
  return Status::OK();
}

}  // namespace

Result<TableSchema> DesignSchema(const TableConfig& config, const arrow::Schema& input) {
  ARROW_ASSIGN_OR_RAISE(const arrow::FieldVector fields, StoredFields(input.fields(), 0));
  const arrow::Schema schema(fields);
  ARROW_RETURN_NOT_OK(CheckRole(schema, "key", config.key, CanKeyBy));
  ARROW_RETURN_NOT_OK(CheckRole(schema, "partition", config.partition, CanPartitionBy));
  ARROW_RETURN_NOT_OK(
      CheckRole(schema, "ordering", config.ordering, [](const arrow::DataType& type) {
        return CanOrderBy(type) &&
               (type.id() != Type::DECIMAL128 || ScaleOf(type) <= kDeleteDecimalScale);
      }));
  return TableSchema::ForNewTable(schema, config.name);
}

Result<Snapshot> DesignTable(const Options& options, const std::string& default_name,
                             const arrow::Schema& input) {
  TableConfig config{.name = options.table_name.value_or(default_name),
                     .key = options.table.key,
                     .ordering = options.table.ordering_by,
                     .partition = options.table.partition_by,
                     .buckets = options.table.buckets};
  config.type = options.table.table_type.value_or(config.type);
  config.version = options.table.table_version.value_or(config.version);
  config.hive_style_partitions = options.hive_style_partitions.value_or(true);
  config.url_encode_partitions = options.url_encode_partitions.value_or(true);
  if (options.event_time_ordering == false) config.ordering.clear();
  if (config.key.empty()) {
    return InvalidInput("a new table needs a key (--key); the columns are ",
                        Join(input.field_names(), ", "));
  }
  if (options.event_time_ordering == true && config.ordering.empty()) {
    return InvalidInput("event-time ordering needs an ordering column (--ordering-by)");
  }
  if (config.ordering.size() > 1 && config.version < 9) {
    return InvalidInput("several ordering columns need table version 9 (--table-version 9)");
  }
  CompleteNewConfig(config);
  ARROW_ASSIGN_OR_RAISE(TableSchema schema, DesignSchema(config, input));
  config.create_schema = schema.data_avro;
  return Snapshot{.config = std::move(config), .schema = std::move(schema)};
}

}  // namespace weir
