#include "format/table_schema.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "avro/arrow_types.h"
#include "base/text.h"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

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

}  // namespace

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
  record["fields"] = stored_fields;
  schema.stored_avro = record.dump();
  ARROW_ASSIGN_OR_RAISE(schema.data, ToArrow(schema.data_avro));
  ARROW_ASSIGN_OR_RAISE(schema.stored, ToArrow(schema.stored_avro));
  return schema;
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
  return FromAvro(json);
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

std::string RootOfPath(std::string_view path) {
  return std::string(path.substr(0, path.find('.')));
}

}  // namespace weir
