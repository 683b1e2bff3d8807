#pragma once

#include <arrow/type_fwd.h>

#include <nlohmann/json.hpp>

#include "base/errors.h"

// An Avro schema in a form that can be edited in any place: each named type is written out wherever
// it is used, and has its namespace.
namespace weir::schema {

using AvroTree = nlohmann::ordered_json;

// `avro_json` must be the schema of a table.
AvroTree ExpandAvro(std::string_view avro_json);
// Types that are still alike share their name again, and any other gets a name of its own.
std::string CollapseAvro(AvroTree root);

// The type within a field's unions, arrays and maps.
AvroTree& ItemsOfField(AvroTree& field);

// The entry for `field` among the fields of `record`.
Result<AvroTree> NewFieldOf(const AvroTree& record, const std::shared_ptr<arrow::Field>& field);

// Gives the records and decimals in a field of `record` the names that Spark derives from the
// field's. Avro matches the branches of a union by those names.
void NameTypesAfter(AvroTree& field, const AvroTree& record);

}  // namespace weir::schema
