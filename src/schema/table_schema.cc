#include "schema/table_schema.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "schema/column_names.h"

namespace weir::schema {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kColumnsMarkKey = "weir.columns.v1";

Result<std::shared_ptr<arrow::Schema>> ToArrow(std::string_view avro_json) {
  ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr schema, avro::ParseSchema(avro_json));
  return avro::ToArrowSchema(*schema);
}

std::string ToAvroName(const std::string& table_name) {
  std::string name = avro::IsValidName(table_name.substr(0, 1)) ? "" : "_";
  for (const char c : table_name) name += avro::IsValidName(Concat("_", c)) ? c : '_';
  return name;
}

arrow::FieldRef ToFieldRef(std::string_view path) {
  const std::vector<std::string> names = Split(path, '.');
  return arrow::FieldRef(std::vector<arrow::FieldRef>(names.begin(), names.end()));
}

void CollectPaths(const arrow::FieldVector& fields, const std::string& parent,
                  std::set<std::string>& paths) {
  for (const auto& field : fields) {
    const std::string path = Concat(parent, ".", field->name());
    paths.insert(path);
    CollectPaths(field->type()->fields(), path, paths);
  }
}

void CollectTypes(const arrow::FieldVector& fields, const std::string& prefix,
                  std::map<std::string, std::shared_ptr<arrow::DataType>>& types) {
  for (const auto& field : fields) {
    std::shared_ptr<arrow::DataType> type = field->type();
    while (type->id() == arrow::Type::LIST || type->id() == arrow::Type::MAP) {
      const auto item = type->field(0)->type();
      type = type->id() == arrow::Type::MAP ? item->field(1)->type() : item;
    }
    types.emplace(prefix + field->name(), type);
    CollectTypes(type->fields(), prefix + field->name() + ".", types);
  }
}

std::string GuessedPathsText(const GuessedPaths& paths) {
  return Join({paths.begin(), paths.end()}, ",");
}

using AvroJson = nlohmann::ordered_json;

// The entry for a field of the record with this name.
Result<AvroJson> NewAvroField(const std::shared_ptr<arrow::Field>& field, const std::string& record,
                              const std::string& space) {
  ARROW_ASSIGN_OR_RAISE(const std::string text,
                        avro::ToAvroJson(arrow::Schema({field}), record, space));
  return AvroJson::parse(text)["fields"][0];
}

// Whether `to` is of the same nested kind, and starts with the fields of `from`.
bool GrowsFrom(const arrow::DataType& from, const arrow::DataType& to) {
  if (from.id() != to.id() || to.num_fields() == 0) return false;
  const auto name = &arrow::Field::name;
  return to.id() != arrow::Type::STRUCT ||
         std::ranges::mismatch(from.fields(), to.fields(), {}, name, name).in1 ==
             from.fields().end();
}

// Where a type stands, which is what Avro's named types are named after.
struct AvroPlace {
  std::string field;
  std::string record;
  std::string space;
};

Status WidenAvro(AvroJson& node, const arrow::DataType& from,
                 const std::shared_ptr<arrow::DataType>& to, const AvroPlace& place) {
  if (from.Equals(*to)) return Status::OK();
  if (node.is_array()) {
    for (AvroJson& branch : node) {
      if (branch != "null") ARROW_RETURN_NOT_OK(WidenAvro(branch, from, to, place));
    }
    return Status::OK();
  }
  if (!GrowsFrom(from, *to)) {
    ARROW_ASSIGN_OR_RAISE(const AvroJson field, NewAvroField(arrow::field(place.field, to, false),
                                                             place.record, place.space));
    node = field["type"];
    return Status::OK();
  }
  if (!node.is_object()) return Status::OK();  // A name, whose definition is elsewhere.
  if (to->id() == arrow::Type::LIST) {
    return WidenAvro(node.at("items"), *from.field(0)->type(), to->field(0)->type(), place);
  }
  if (to->id() == arrow::Type::MAP) {
    return WidenAvro(node.at("values"), *from.field(0)->type()->field(1)->type(),
                     to->field(0)->type()->field(1)->type(), place);
  }
  const std::string space = node.value("namespace", place.space);
  const std::string name = node.at("name");
  AvroJson& fields = node.at("fields");
  for (int i = 0; i < to->num_fields(); ++i) {
    if (i < from.num_fields()) {
      ARROW_RETURN_NOT_OK(WidenAvro(fields.at(i).at("type"), *from.field(i)->type(),
                                    to->field(i)->type(), {to->field(i)->name(), name, space}));
    } else {
      ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), NewAvroField(to->field(i), name, space));
    }
  }
  return Status::OK();
}

}  // namespace

std::optional<GuessedPaths> GuessedPathsOf(const arrow::Schema& columns) {
  const int index = columns.HasMetadata() ? columns.metadata()->FindKey(kGuessedPathsKey) : -1;
  if (index < 0 || !IsAscii(columns.metadata()->value(index))) return std::nullopt;
  const std::vector<std::string> paths = SplitList(columns.metadata()->value(index));
  return GuessedPaths(paths.begin(), paths.end());
}

std::shared_ptr<arrow::Schema> WithGuessedPaths(const arrow::Schema& columns,
                                                const GuessedPaths& paths) {
  const auto note = arrow::key_value_metadata({kGuessedPathsKey}, {GuessedPathsText(paths)});
  return columns.WithMetadata(columns.HasMetadata() ? columns.metadata()->Merge(*note) : note);
}

bool TableSchema::Extends(const TableSchema& other) const {
  std::set<std::string> own;
  std::set<std::string> others;
  CollectPaths(data->fields(), "", own);
  CollectPaths(other.data->fields(), "", others);
  return own.size() > others.size() && std::ranges::includes(own, others);
}

bool IsMetaColumn(std::string_view name) { return std::ranges::count(kMetaColumns, name) > 0; }

Result<TableSchema> TableSchema::FromAvro(std::string_view avro_json) {
  ARROW_RETURN_NOT_OK(ToArrow(avro_json));
  Json record = Json::parse(avro_json);
  Json data_fields = Json::array();
  Json stored_fields = Json::array();
  for (const char* name : kMetaColumns) {
    stored_fields.push_back(Json{{"name", name},
                                 {"type", Json::array({"null", "string"})},
                                 {"doc", ""},
                                 {"default", nullptr}});
  }
  for (const Json& field : record["fields"]) {
    if (IsMetaColumn(field["name"].get<std::string>())) continue;
    data_fields.push_back(field);
    stored_fields.push_back(field);
  }
  TableSchema schema;
  record["fields"] = data_fields;
  schema.data_avro = record.dump();
  const Json guessed = record.value(kGuessedPathsKey, Json());
  record.erase(kGuessedPathsKey);
  if (const Json mark = record.value(kColumnsMarkKey, Json()); mark.is_string())
    schema.columns_mark = mark;
  record.erase(kColumnsMarkKey);
  record["fields"] = stored_fields;
  schema.stored_avro = record.dump();
  ARROW_ASSIGN_OR_RAISE(schema.data, ToArrow(schema.data_avro));
  ARROW_ASSIGN_OR_RAISE(schema.stored, ToArrow(schema.stored_avro));
  if (guessed.is_string()) {
    schema.data = schema.data->WithMetadata(
        arrow::key_value_metadata({kGuessedPathsKey}, {guessed.get<std::string>()}));
  }
  return schema;
}

Result<TableSchema> TableSchema::WithGuessedPathsOf(const arrow::Schema& columns) const {
  const std::optional<GuessedPaths> paths = GuessedPathsOf(columns);
  if (!paths || paths == GuessedPathsOf(*data)) return *this;
  Json record = Json::parse(data_avro);
  record[kGuessedPathsKey] = GuessedPathsText(*paths);
  return FromAvro(record.dump());
}

Result<TableSchema> TableSchema::WithColumnsMark(const std::string& mark) const {
  if (mark == columns_mark) return *this;
  Json record = Json::parse(data_avro);
  record[kColumnsMarkKey] = mark;
  return FromAvro(record.dump());
}

Result<TableSchema> TableSchema::WithColumns(const std::vector<std::string>& names) const {
  Json record = Json::parse(data_avro);
  for (const std::string& name : names) {
    if (TypeAtPath(*data, name) != nullptr) continue;
    record["fields"].push_back({{"name", name}, {"type", Json::array({"null", "string"})}});
  }
  return FromAvro(record.dump());
}

Result<TableSchema> TableSchema::ForNewTable(const arrow::Schema& data,
                                             const std::string& table_name) {
  const std::string name = ToAvroName(table_name);
  ARROW_ASSIGN_OR_RAISE(const std::string json,
                        avro::ToAvroJson(data, name + "_record", "hoodie." + name));
  ARROW_ASSIGN_OR_RAISE(const TableSchema schema, FromAvro(json));
  return schema.WithGuessedPathsOf(data);
}

std::shared_ptr<arrow::DataType> TypeAtPath(const arrow::Schema& schema, std::string_view path) {
  std::shared_ptr<arrow::DataType> type = arrow::struct_(schema.fields());
  for (const std::string& name : Split(path, '.')) {
    if (type->id() != arrow::Type::STRUCT) return nullptr;
    const auto field = static_cast<const arrow::StructType&>(*type).GetFieldByName(name);
    if (field == nullptr) return nullptr;
    type = field->type();
  }
  return path.empty() ? nullptr : type;
}

Result<ColumnPtr> ColumnAtPath(const arrow::RecordBatch& batch, std::string_view path,
                               arrow::MemoryPool* pool) {
  if (const int top = batch.schema()->GetFieldIndex(path); top >= 0) return batch.column_data(top);
  if (TypeAtPath(*batch.schema(), path) == nullptr) return ColumnPtr();
  ARROW_ASSIGN_OR_RAISE(const auto column, ToFieldRef(path).GetOneFlattened(batch, pool));
  return column->data();
}

std::string ResolvePath(const arrow::Schema& schema, const std::string& typed) {
  if (TypeAtPath(schema, typed) != nullptr) return typed;
  std::vector<std::string> names = Split(typed, '.');
  arrow::FieldVector fields = schema.fields();
  size_t found = 0;
  for (; found < names.size(); ++found) {
    const int index = NameIndex(arrow::Schema(fields).field_names()).Find(names[found]);
    if (index < 0) break;
    const auto field = fields[index];
    names[found] = field->name();
    fields =
        field->type()->id() == arrow::Type::STRUCT ? field->type()->fields() : arrow::FieldVector();
  }
  if (found == names.size()) return Join(names, ".");
  const int index = NameIndex(schema.field_names()).Find(typed);
  return index >= 0 ? schema.field(index)->name() : StoredPaths({typed})[0];
}

std::vector<std::string> ResolvePaths(const arrow::Schema& schema, std::vector<std::string> typed) {
  for (std::string& path : typed) path = ResolvePath(schema, path);
  return typed;
}

std::map<std::string, std::shared_ptr<arrow::DataType>> TypesByPath(const arrow::Schema& schema) {
  std::map<std::string, std::shared_ptr<arrow::DataType>> types;
  CollectTypes(schema.fields(), "", types);
  return types;
}

std::string RootOfPath(std::string_view path) {
  return std::string(path.substr(0, path.find('.')));
}

Result<TableSchema> WidenSchema(const TableSchema& schema, const arrow::Schema& wider) {
  if (schema.data->Equals(wider)) return schema.WithGuessedPathsOf(wider);
  AvroJson record = AvroJson::parse(schema.data_avro);
  ARROW_RETURN_NOT_OK(WidenAvro(record, arrow::StructType(schema.data->fields()),
                                arrow::struct_(wider.fields()), {.space = "hoodie"}));
  ARROW_ASSIGN_OR_RAISE(TableSchema widened, TableSchema::FromAvro(record.dump()));
  for (int i = 0; i < wider.num_fields(); ++i) {
    if (widened.data->field(i)->type()->Equals(*wider.field(i)->type())) continue;
    return InvalidInput("column ", wider.field(i)->name(), " shares its Avro type with another, ",
                        "so they can only change alike; change both, or neither");
  }
  return widened.WithGuessedPathsOf(wider);
}

}  // namespace weir::schema
