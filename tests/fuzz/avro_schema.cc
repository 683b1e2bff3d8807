// The input is a schema's JSON.

#include "codec/avro/plan.h"
#include "fuzz.h"
#include "schema/table_schema.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  const std::string_view json = fuzz::AsText(data, size);
  const auto schema = avro::ParseSchema(json);
  fuzz::RequireOkOrRefused(schema.status());
  if (!schema.ok()) return 0;
  fuzz::RequireOkOrRefused(avro::Compile(**schema).status());
  const auto table = schema::TableSchema::FromAvro(json);
  fuzz::RequireOkOrRefused(table.status());
  if (!table.ok()) return 0;
  fuzz::Require(
      table->stored->num_fields() == table->data->num_fields() + std::ssize(schema::kMetaColumns),
      "the stored columns are not the meta and data columns");
  fuzz::RequireOkOrRefused(table->WithColumns({"added"}).status());
  return 0;
}
