#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "codec/avro/arrow_types.h"
#include "schema/table_schema.h"

namespace weir::schema {
namespace {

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
