#include "input/types/declared_types.h"

#include <arrow/type.h>

#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "schema/stored_types.h"

namespace weir::input {
namespace {

Result<arrow::FieldVector> FieldsOfAvro(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr record, avro::ParseSchema(text));
  ARROW_ASSIGN_OR_RAISE(const auto schema, avro::ToArrowSchema(*record));
  return schema::StoredFields(schema->fields(), 0);
}

}  // namespace

Result<arrow::FieldVector> ParseDeclaredTypes(std::string_view text) {
  auto fields = Trim(text).starts_with('{') ? FieldsOfAvro(text) : sql::ParseNamesAndTypes(text);
  return fields.ok() ? fields : InvalidInput(Option("schema"), ": ", fields.status().message());
}

}  // namespace weir::input
