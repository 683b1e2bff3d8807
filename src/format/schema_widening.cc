#include "format/schema_widening.h"

#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "avro/arrow_types.h"

namespace weir {
namespace {

using AvroJson = nlohmann::ordered_json;

// The entry for a field of the record with this name.
Result<AvroJson> NewAvroField(const std::shared_ptr<arrow::Field>& field, const std::string& record,
                              const std::string& space) {
  ARROW_ASSIGN_OR_RAISE(const std::string text,
                        avro::ToAvroJson(arrow::Schema({field}), record, space));
  return AvroJson::parse(text)["fields"][0];
}

Status WidenAvro(AvroJson& node, const arrow::DataType& from,
                 const std::shared_ptr<arrow::DataType>& to, std::string space) {
  if (from.Equals(*to)) return Status::OK();
  if (node.is_array()) {
    for (AvroJson& branch : node) {
      if (branch != "null") ARROW_RETURN_NOT_OK(WidenAvro(branch, from, to, space));
    }
    return Status::OK();
  }
  if (to->num_fields() == 0) {
    ARROW_ASSIGN_OR_RAISE(const AvroJson leaf,
                          NewAvroField(arrow::field("x", to, false), "x", "x"));
    node = leaf["type"];
    return Status::OK();
  }
  if (!node.is_object()) return Status::OK();  // A name, whose definition is elsewhere.
  if (to->id() == arrow::Type::LIST) {
    return WidenAvro(node.at("items"), *from.field(0)->type(), to->field(0)->type(), space);
  }
  if (to->id() == arrow::Type::MAP) {
    return WidenAvro(node.at("values"), *from.field(0)->type()->field(1)->type(),
                     to->field(0)->type()->field(1)->type(), space);
  }
  space = node.value("namespace", space);
  const std::string name = node.at("name");
  AvroJson& fields = node.at("fields");
  for (int i = 0; i < to->num_fields(); ++i) {
    if (i < from.num_fields()) {
      ARROW_RETURN_NOT_OK(
          WidenAvro(fields.at(i).at("type"), *from.field(i)->type(), to->field(i)->type(), space));
    } else {
      ARROW_ASSIGN_OR_RAISE(fields.emplace_back(), NewAvroField(to->field(i), name, space));
    }
  }
  return Status::OK();
}

}  // namespace

Result<TableSchema> WidenSchema(const TableSchema& schema, const arrow::Schema& wider) {
  if (schema.data->Equals(wider)) return schema;
  AvroJson record = AvroJson::parse(schema.data_avro);
  ARROW_RETURN_NOT_OK(WidenAvro(record, arrow::StructType(schema.data->fields()),
                                arrow::struct_(wider.fields()), "hoodie"));
  ARROW_ASSIGN_OR_RAISE(TableSchema widened, TableSchema::FromAvro(record.dump()));
  for (int i = 0; i < wider.num_fields(); ++i) {
    if (widened.data->field(i)->type()->Equals(*wider.field(i)->type())) continue;
    return InvalidInput("column ", wider.field(i)->name(), " shares its Avro type with another, ",
                        "so they can only change alike; change both, or neither");
  }
  return widened;
}

}  // namespace weir
